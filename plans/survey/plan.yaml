name: survey
description: Review each module of a Python package, then sum up. Pass --param source=PATH.
type: type.yaml

# No model job reads the whole source or the run's metadata, so a new module costs one review and
# one summary, and a second run can reuse every output of the first.
roles:
  roster:
    items: "{param:source}/**/*.py"

  review:
    instruction: instructions/review.md
    contract: contracts/review.yaml
    checks: [survey_jobs.check_citations]

  summary:
    instruction: instructions/summary.md
    reads: [review]
    contract: contracts/summary.yaml

  index:
    handler: hornwork.handlers.assemble
    parameters: {title: Package survey}
