name: translate
description: Translate each Markdown file of a directory, and publish what the operator approves.
type: type.yaml
parameters: {source: docs, language: French}
roles:
  documents: {items: "{param:source}/**/*.md"}
  translation:
    instruction: instructions/translation.md
    parameters: {language: "{param:language}"}
    contract: contracts/translation.yaml
    approval: required
publish: published
