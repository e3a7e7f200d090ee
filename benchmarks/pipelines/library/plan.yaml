type: type.yaml
roles:
  items:
    handler: jobs.list_items
    inputs: {source: {file: items.json}}
  draft: {instruction: draft.md, checks: [jobs.check_draft], verified-by: verdict}
  verdict: {instruction: verdict.md}
  summary: {handler: jobs.join_drafts, reads: [draft]}
