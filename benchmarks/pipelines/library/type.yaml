roles:
  items: {path: items.json}
  draft: {path: "drafts/{key}.txt", each: items}
  verdict: {path: "verdicts/{key}.md", each: items, relations: {verifies: [draft]}}
  summary: {path: summary.txt}
