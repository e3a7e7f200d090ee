description: An analysis of a source repository, or the reason why there can be none.
roles:
  opening:
    path: opening.json
  inventory:
    path: inventory.md
  boundary:
    path: boundary.md
    choices: {disposition: [complete, blocked, out-of-scope]}
    relations: {cites: [inventory]}
  architecture:
    path: reports/architecture.md
    relations: {cites: [boundary]}
    when: &complete {role: boundary, field: disposition, in: [complete]}
  behaviour:
    path: reports/behaviour.md
    relations: {cites: [boundary, architecture]}
    when: *complete
  risks:
    path: reports/risks.md
    relations: {cites: [boundary, architecture]}
    when: *complete
  reconciliation:
    path: reconciliation.md
    relations: {cites: [architecture, behaviour, risks]}
    when: *complete
  verification:
    path: verification.md
    relations: {verifies: [architecture, behaviour, risks, reconciliation]}
    when: *complete
  synthesis:
    path: synthesis.md
    relations: {cites: [architecture, behaviour, risks, reconciliation, verification]}
    when: *complete
  synthesis-verification:
    path: synthesis-verification.md
    relations: {verifies: [synthesis]}
    when: *complete
  overview:
    path: README.md
    relations: {cites: [boundary, synthesis]}
