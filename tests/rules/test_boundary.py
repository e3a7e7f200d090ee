"""The rule files are checked against the scheduler's queries and the fact suppliers at load."""

import re

import pytest

from hornwork.errors import RuleError
from hornwork.facts import rule_files
from tests.rules.queries import add_rules
from tests.support.harness import RunHarness
from tests.support.plan_builders import make_checked_plan


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (r"\bto_run\b", "runs_next", r"uses to_run\(Job\), which no rule file declares"),
        (r"dry_run_check\(Role; Job\)", "dry_run_check(Role, Job)", r"columns\) as \(2, 0\)"),
        (r"(tabled to_run\(Job\)) over .*", r"\1", "declares no `over` domain"),
        (r"\bhas_judgments\b", "judges", r"facts.dl:\d+: judges has no @fact method"),
        (r"fact has_judgments", "fixed has_judgments", "RecordFacts.has_judgments is `fact`"),
    ],
)
def test_an_edit_that_python_does_not_follow_fails_at_load(
    tmp_path, monkeypatch, pattern, replacement, message
):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    files = rule_files.read_rule_files()
    edited = tuple((name, re.sub(pattern, replacement, text)) for name, text in files)
    monkeypatch.setattr(rule_files, "read_rule_files", lambda: edited)
    with pytest.raises(RuleError, match=message):
        harness.advance()


def test_a_new_fact_needs_a_supplier(tmp_path, monkeypatch):
    harness = RunHarness(tmp_path, make_checked_plan())
    add_rules(monkeypatch, "# + Yes.\n# - No.\nfact urgent(Job)\n")
    with pytest.raises(RuleError, match=r"added.dl:3: urgent has no @fact method"):
        harness.advance()
