"""A small valid library in YAML, into which a test injects one error."""

import pytest

from hornwork import DefectsError
from hornwork.loader.plan import load_plan
from tests.support.harness import save_file

FILES = {
    "type.yaml": """\
roles:
  brief:
    path: brief.md
    choices: {disposition: [complete, blocked]}
  report:
    path: report.md
    relations: {cites: [brief]}
    when: {role: brief, field: disposition, in: [complete]}
  verification:
    path: verification.md
    relations: {verifies: [report]}
    when: {role: brief, field: disposition, in: [complete]}
""",
    "plan.yaml": """\
type: type.yaml
jobs:
  brief:
    kind: model
    role: brief
    instruction: instruction
    max-attempts: 2
    outputs: [text]
    inputs:
      instruction: {file: write.md}
  check-brief:
    kind: code
    handler: hornwork.handlers.check
    inputs:
      candidate: {output: "brief:text"}
      producer: {attempt: brief}
      answered: {handed: "producer:refusal", required: false}
roles:
  report:
    instruction: report.txt
    reads: [brief]
    contract: contract.yaml
    verified-by: verification
  verification:
    instruction: verify.txt
    attempts: 4
publish: published
""",
    "contract.yaml": """\
sections: [Summary]
links: [brief]
fields:
  required: [title]
""",
    **dict.fromkeys(("write.md", "report.txt", "verify.txt"), "Write it.\n"),
}


def write_library(directory, name="plan.yaml", old="", new=""):
    """Write the library with the first `old` in file `name` replaced. Return the plan's path."""
    assert old in FILES[name]
    for path, text in (FILES | {name: FILES[name].replace(old, new, 1)}).items():
        save_file(directory / path, text)
    return directory / "plan.yaml"


def collect_diagnostics(plan, **parameters):
    with pytest.raises(DefectsError) as caught:
        load_plan(plan, parameters)
    return caught.value.defects
