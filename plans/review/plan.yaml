name: review
description: Review a Python file or package. Pass --param source=PATH.
type: type.yaml

jobs:
  report:
    kind: model
    role: report
    instruction: instruction
    retries: 3
    outputs: [report, answers]
    inputs:
      instruction: {file: instructions/report.md}
      source: {file: "{param:source}"}

  check-report:
    kind: code
    handler: hornwork.handlers.check
    inputs:
      candidate: {output: "report:report"}
      # The attempt record makes every attempt be checked, even one that repeats an old output.
      producer: {attempt: report}
      answered: {handed: "producer:refusal", required: false}
      answers: {output: "report:answers", required: false}
      contract: {file: contracts/report.yaml}
      source: {file: "{param:source}"}

  verification:
    kind: model
    role: verification
    instruction: instruction
    retries: 3
    outputs: [verification]
    inputs:
      instruction: {file: instructions/verification.md}
      source: {file: "{param:source}"}
      report: {role: report}
      # These two bring the verifier back when the writer declines a blocker.
      report.refusal: {refusal: report, required: false}
      report.answers: {output: "report:answers", required: false}

  apply-verification:
    kind: code
    handler: hornwork.handlers.apply
    outputs: [applied]
    inputs:
      verdict: {output: "verification:verification"}
      producer: {attempt: verification}
      report: {handed: "producer:report"}
      # If the check comes to refuse the report, the verdict's acceptance goes stale too.
      report.refusal: {refusal: report, required: false}
      applied: {output: "apply-verification:applied", required: false, order-only: true}

  assemble:
    kind: code
    role: index
    handler: hornwork.handlers.assemble
    outputs: [index]
    parameters: {title: Code review}
    inputs:
      artifact: {coverage: true}
