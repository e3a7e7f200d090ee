description: A review of each module of a Python package, and a summary of them all.
roles:
  roster:
    path: modules.json
  review:
    path: "reviews/{key}.md"
    each: roster
    partial: true
  summary:
    path: summary.md
    relations: {cites: [review]}
  index:
    path: README.md
