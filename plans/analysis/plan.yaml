name: analysis
description: Analyse a source repository. Pass --param source=PATH, and destination=FOLDER if you like.
type: type.yaml
parameters: {destination: published}

roles:
  opening:
    handler: analysis_jobs.open_run
    inputs:
      run: {metadata: true}

  inventory:
    handler: analysis_jobs.acquire
    after: [opening]
    inputs: &source
      source: {file: "{param:source}"}

  # A disposition other than `complete` leaves only the overview to write.
  boundary:
    instruction: instructions/boundary.md
    reads: [inventory]
    inputs: *source
    contract: contracts/boundary.yaml

  architecture:
    instruction: instructions/architecture.md
    reads: [boundary]
    inputs: *source
    contract: contracts/report.yaml
    verified-by: verification

  # These two start from the architecture report, but its corrections do not rerun them.
  behaviour:
    instruction: instructions/behaviour.md
    reads: [boundary]
    after: [architecture]
    inputs: *source
    contract: contracts/report.yaml
    verified-by: verification

  risks:
    instruction: instructions/risks.md
    reads: [boundary]
    after: [architecture]
    inputs: *source
    contract: contracts/report.yaml
    verified-by: verification

  reconciliation:
    instruction: instructions/reconciliation.md
    reads: [architecture, behaviour, risks]
    inputs: *source
    contract: contracts/reconciliation.yaml
    verified-by: verification

  verification:
    instruction: instructions/verification.md
    reads: [boundary]
    inputs: *source

  # It reads verified roles, so it is gated on their acceptance.
  synthesis:
    instruction: instructions/synthesis.md
    reads: [architecture, behaviour, risks, reconciliation, verification]
    contract: contracts/synthesis.yaml
    verified-by: synthesis-verification

  synthesis-verification:
    instruction: instructions/synthesis-verification.md
    reads: [architecture, behaviour, risks, reconciliation, verification]

  overview:
    instruction: instructions/overview.md
    reads: [boundary, synthesis]
    contract: contracts/overview.yaml

publish: "{param:destination}"
