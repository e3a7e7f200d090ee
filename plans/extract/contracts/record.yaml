fields:
  type: object
  required: [vendor, total, currency, due]
  additionalProperties: false
  properties:
    vendor: {type: string, minLength: 1}
    total: {type: number, minimum: 0}
    currency: {type: string, pattern: "^[A-Z]{3}$"}
    due: {type: [string, "null"], format: date}
