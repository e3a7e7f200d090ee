fields:
  type: object
  required: [risk]
  properties:
    risk: {enum: [low, medium, high]}
sections: [Summary, Findings]
