roles:
  documents: {path: documents.json}
  translation: {path: "translations/{key}.md", each: documents}
