name: extract
description: Extract fields from each row of a CSV, audit a sample, and write a CSV.
type: type.yaml
parameters: {source: invoices.csv}
roles:
  rows: {items: "{param:source}", key: id}
  record: {instruction: instructions/record.md, contract: contracts/record.yaml}
  audit: {instruction: instructions/audit.md}
  table: {collect: record}
publish: published
