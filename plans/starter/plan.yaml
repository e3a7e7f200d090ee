# Who makes each role of the type, and from what.
# `hornwork validate plan.yaml --expand` shows the jobs that this stands for.
name: starter
description: Summarise notes.md, have the summary verified, and publish both.
type: type.yaml

roles:
  summary:
    instruction: instructions/summary.md
    inputs:
      source: {file: notes.md}
    contract: contracts/summary.yaml
    retries: 2
    verified-by: verification

  verification:
    instruction: instructions/verification.md
    inputs:
      source: {file: notes.md}

# Relative to the folder in which the run is started.
publish: published
