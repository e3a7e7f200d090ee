"""One error in a library gives a diagnostic with its file, its line and a hint."""

import pytest

from hornwork.loader.plan import load_plan
from tests.loader.sample_library import FILES, collect_diagnostics, write_library
from tests.support.harness import save_file

# The old text, its replacement, the expected line, and part of the expected message.
PLAN_ERRORS = [
    ("type.yaml", "typo.yaml", 1, "typo.yaml does not exist"),
    ("type: type", "type:\xa0type", 2, "Line 1 has a no-break space"),
    ("    kind: model", "    \xa0\xa0kind: model", 4, "no-break spaces indent this line"),
    ("type:", "```yaml\ntype:", 1, "Remove the Markdown fence"),
    ("    kind: model", "\tkind: model", 4, "Indent with spaces"),
    ("kind: model", "kind: modle", 4, "Did you mean model"),
    ("    role: brief\n", "    role: brief\n" * 2, 6, "the key role is repeated"),
    ("instruction: instruction", "instruction: write.md", 6, "Write `instruction: instruction`"),
    ("max-attempts", "max_attempts", 7, "Did you mean max-attempts"),
    ("max-attempts: 2", "max-attempts: 0", 7, "whole number, 1 or more"),
    ("[text]", "text", 8, "write [text]"),
    ("write.md", "wrote.md", 10, "wrote.md. Create it"),
    ("write.md", "../write.md", 10, "leaves the library"),
    ("write.md", "{param:how}", 10, "Put it in quotes"),
    ("write.md", '"{param:how}"', 10, "Pass --param how=VALUE"),
    ("write.md", '"{key}.md"', 10, "Add `each`"),
    ("{file:", "{fil:", 10, "Did you mean file"),
    ("handlers.check", "handlers.chek", 13, "Did you mean check"),
    ("hornwork.handlers.check", "jobs.check", 13, "Install its module, or put it in"),
    ("candidate:", "draft:", 13, "needs a required input named candidate"),
    ("brief:text", "brief:test", 15, "Did you mean text"),
    ('"brief:text"', "brief", 15, 'the form "job:output"'),
    ("attempt: brief", "attempt: breif", 16, "Did you mean brief"),
    ("producer:refusal", "producers:refusal", 17, "Did you mean producer"),
    ("producer:refusal", "candidate:refusal", 17, "needs an `attempt` input"),
    ("producer:refusal", "producer:refusals", 17, "Did you mean refusal"),
    ("required: false", "required: no", 17, "must be true or false"),
    ("    instruction: report.txt\n", "", 19, "no instruction and no handler"),
    ("report.txt", "reprot.txt", 20, "reprot.txt. Create it"),
    ("reads: [brief]", "reads: [breif]", 21, "Did you mean brief"),
    ("reads: [brief]", "reads: [report]", 21, "a rerun is given its previous output"),
    ("reads: [brief]", "reads: [brief, verification]", 19, "in a cycle"),
    ("reads: [brief]", "fields: [title]", 21, "has no `each`"),
    ("reads: [brief]", "inputs: {candidate: {file: write.md}}", 21, "Rename or remove"),
    ("reads: [brief]", "checks: [jobs.check]", 19, "cannot be imported"),
    ("reads: [brief]", 'commands: ["grep \'x"]', 19, "cannot be split"),
    ("contract.yaml", "contracts.yaml", 22, "contracts.yaml. Create it"),
    ("verified-by: verification", "verified-by: brief", 23, "Give brief `relations: {verifies:"),
    ("attempts: 4", "retries: -1", 26, "whole number, 0 or more"),
    ("attempts: 4", "temperature: warm", 26, "must be a number, 0 or more"),
    ("attempts: 4", "timeout: 0", 26, "must be a number, above 0"),
    ("attempts: 4", "approval: true", 26, "Choose from required, none"),
    ("attempts: 4", "key: id", 26, "`key` is valid only with `items`"),
    ("attempts: 4", "collect: report", 24, "has instruction and collect"),
    ("attempts: 4", "check-inputs: {key: {file: key.md}}", 26, "key.md. Create it"),
    ("attempts: 4", "inputs: {x: {file: verify.txt, fields: [a]}}", 26, "not Markdown, YAML"),
    ("attempts: 4", "inputs: {x: {file: type.yaml, fields: [role]}}", 26, "Did you mean roles"),
    ("publish: published", "defaults: {retry: 1}", 27, "Did you mean retries"),
    ("    kind: code", "    kind: code\n    approval: required", 13, "fills no role"),
    *(
        ("write.md}", f"write.md}}\n      own: {{{address}, required: false}}", 11, "job's own")
        for address in ('output: "brief:text"', "attempt: brief")
    ),
    ("attempts: 4", "after: [report]", 26, "a verifier always reads its subjects"),
    ("publish: published", "publish: .", 27, "Name a separate directory"),
]
TYPE_ERRORS = [
    ("brief.md", "../brief.md", 3, "stay inside artifact/"),
    ("report.md", "Brief.md", 6, "collides with that of brief"),
    ("report.md", "brief.md/report.md", 6, "collides with that of brief"),
    ("report.md", '"{key}.md"', 6, "needs `each`"),
    ("path: report.md", "path: report.md\n    partial: true", 7, "needs `each`"),
    ("path: report.md", "path: report.md\n    sample: 10%", 7, "needs `each`"),
    ("path: report.md", "path: report.md\n    sample: 0.1", 7, "as in 10%"),
    ("path: report.md", "path: report.md\n    max-failed: 3", 7, "needs `partial: true`"),
    ("role: brief, field: disposition", "item: kind", 8, "needs `each`"),
    ("cites: [brief]", "cites: [brief, breif]", 7, "Did you mean brief"),
    ("field: disposition", "field: state", 8, "Add `choices: {state: [...]}`"),
    ("in: [complete]", "in: [completed]", 8, "Did you mean complete"),
    ("  verification:", "  index: {path: index.md}\n  verification:", 9, "Add it to `roles`"),
]
CONTRACT_ERRORS = [
    ("sections", "section", 1, "Did you mean sections"),
    ("[Summary]", "Summary", 1, "write [Summary]"),
    ("[title]", "title", 4, "not a valid JSON Schema"),
    ("required: [title]", "name: {type: string}", 4, "Put the fields under `properties`"),
]
ERRORS_BY_FILE = {
    "plan.yaml": PLAN_ERRORS,
    "type.yaml": TYPE_ERRORS,
    "contract.yaml": CONTRACT_ERRORS,
}


@pytest.mark.parametrize(
    ("name", "old", "new", "line", "expected"),
    [(name, *error) for name, errors in ERRORS_BY_FILE.items() for error in errors],
)
def test_an_error_is_reported_only_at_its_line(tmp_path, name, old, new, line, expected):
    diagnostics = collect_diagnostics(write_library(tmp_path, name, old, new))
    assert {(each.file, each.line) for each in diagnostics} == {(str(tmp_path / name), line)}, (
        diagnostics
    )
    assert any(expected in each.message for each in diagnostics), diagnostics


def test_a_no_break_space_that_leaves_valid_yaml_is_named(tmp_path):
    plan = write_library(tmp_path, "type.yaml", " {cites: [brief]}", "\n      cites:\xa0[brief]")
    assert any(
        "no-break space after its colon" in each.message for each in collect_diagnostics(plan)
    )


def test_an_empty_plan_gives_one_diagnostic(tmp_path):
    save_file(tmp_path / "plan.yaml", "")
    (diagnostic,) = collect_diagnostics(tmp_path / "plan.yaml", source="x")
    assert "the plan is empty, and must be a mapping" in diagnostic.message


def test_a_contract_cannot_ask_for_a_link_that_the_type_forbids(tmp_path):
    (diagnostic,) = collect_diagnostics(
        write_library(tmp_path, "contract.yaml", "[brief]", "[verification]")
    )
    assert "the type gives report no relation to it" in diagnostic.message


def test_a_file_in_another_encoding_is_named_with_its_line(tmp_path):
    plan = write_library(tmp_path)
    save_file(plan, FILES["plan.yaml"].replace("jobs:", "jobs: # café").encode("cp1252"))
    (diagnostic,) = collect_diagnostics(plan)
    assert (diagnostic.line, "Save it as UTF-8" in diagnostic.message) == (2, True)


def test_files_saved_on_windows_load_as_the_same_plan(tmp_path):
    expected = load_plan(write_library(tmp_path), {})
    for name, text in FILES.items():
        save_file(tmp_path / name, text.replace("\n", " \r\n").encode("utf-8-sig"))
    loaded = load_plan(tmp_path, {})
    assert (loaded.jobs, loaded.roles) == (expected.jobs, expected.roles)


def test_values_arrive_as_typed(tmp_path):
    typed = "parameters: {no: on, version: 1.10, agent: 007}"
    plan = load_plan(write_library(tmp_path, "plan.yaml", "attempts: 4", typed), {})
    assert plan.jobs["verification"].parameters == {"no": "on", "version": "1.10", "agent": "007"}
