roles:
  rows: {path: rows.json}
  record: {path: "records/{key}.json", each: rows, partial: true}
  audit:
    path: "audits/{key}.md"
    each: rows
    partial: true
    relations: {verifies: [record]}
    sample: 25%
  table: {path: records.csv}
