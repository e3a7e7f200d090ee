import re
from pathlib import Path

import pytest

import hornwork
from hornwork.datalog.parser import parse_rule_set
from hornwork.explanations import query
from hornwork.facts.rule_files import read_rule_files
from tests.support.harness import RunHarness, compute_version
from tests.support.plan_builders import (
    format_roster,
    make_checked_plan,
    make_roster_plan,
    make_verified_plan,
)
from tests.support.processes import run_command, run_json_command


@pytest.fixture(scope="module")
def harness(tmp_path_factory):
    harness = RunHarness(tmp_path_factory.mktemp("harness"), make_verified_plan(3))
    harness.advance()
    harness.submit_outputs(writer="bad")
    harness.submit_outputs(writer="A")
    return harness


def query_values(harness, text):
    return [tuple(each.values.values()) for each in hornwork.query(harness.run, text).answers]


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ("holds(J)", [("check@2.1",)]),
        ("state(writer, S)", [("current",)]),
        (" state( 'verifier' , \"open\" ) .", [()]),
        ("state(J, open)", [("verifier",)]),
        ("job(J) & ~model_job(J)", [("check",), ("apply",)]),
        ("attempts_opened(J, 2)", [("writer",), ("check",)]),
        ("pinned(check@2, candidate, V)", [(compute_version("A"),)]),
        (f"member(R, {compute_version('A')[:12]})", [("report",)]),
        ("publishable", []),
        ("~ready(_)", [()]),
        ("judgment(check@1.1, J, _, _, _) & model_job(J)", []),
        ("role(R) & ready(R)", []),
    ],
)
def test_a_query_is_answered(harness, text, answers):
    assert query_values(harness, text) == answers


def test_open_keys_take_only_values_that_go_together(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.submit_outputs(writer="A")
    harness.edit("instruction.md", "Write it well.")
    assert query_values(harness, "changed(R, I, K, N)") == [
        ("writer@1", "instruction", "file", "instruction.md")
    ]
    assert query_values(harness, "version(file, N, _)") == [("instruction.md",)]
    assert query_values(harness, "version(K, writer:text, _)") == [("output",)]


def test_an_open_version_is_one_that_was_written_for_the_role(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan("a"))
    harness.advance()
    harness.submit_outputs({"review[a]": format_roster("b")})
    query = "acceptance_of(roster, V, _)"
    assert query_values(harness, query) == [(compute_version(format_roster("a")),)]


def test_every_predicate_can_be_asked_with_all_its_terms_open(harness, tmp_path):
    keyed = RunHarness(tmp_path, make_roster_plan("a"))
    keyed.advance()
    answered, unlisted_keys = set(), set()
    for name, predicate in parse_rule_set(read_rule_files()).predicates.items():
        for run in (harness, keyed):
            try:
                if query_values(run, f"{name}({', '.join(predicate.parameters)})"):
                    answered.add(name)
            except hornwork.InputError as error:
                # A key such as a count has no list of values.
                unlisted_keys.add(re.fullmatch(r"Give a value for (\w+) of \w+\.", str(error))[1])
    assert not unlisted_keys & {"Job", "Role", "Subject", "Attempt", "Judgment", "Version", "Key"}
    assert answered >= {
        "version",
        "visible_member",
        "template_key",
        "file_version",
        "installs",
        "acceptance_valid_for",
    }


def test_answers_and_failures_come_with_proofs(harness):
    (answer,) = run_json_command("query", harness.run, "holds(J)", "--why")["answers"]
    assert answer["proofs"][0]["label"] == "holds"
    printed = run_command("query", harness.run, "holds(check@1.1)", "--why").stdout
    assert printed.startswith("0 answers.")
    assert (
        f"was {compute_version('bad')[:12]} for check@1 and is now {compute_version('A')[:12]}"
        in printed
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("state(writr, S)", "no job writr. Did you mean writer"),
        ("holds(check@9.1)", "no judgment check@9.1"),
        ("hold(J)", "Did you mean holds"),
        ("holds(J, K)", "Its form is holds(Judgment)"),
        ("holds(J", "cannot be read"),
        ("", "cannot be read"),
        ("~holds(J)", "no value yet"),
        ('holds("\\q")', "invalid escape"),
        ('holds("a\\u001fb")', "control character"),
    ],
)
def test_a_wrong_query_is_refused_with_the_cause(harness, text, message):
    assert message in run_json_command("query", harness.run, text, exits=2)["error"]


def test_a_query_is_never_run_as_python(harness, tmp_path):
    code = f"open('{tmp_path}/ran', 'w')"
    assert query_values(harness, f'file_version("{code}", V)') == []
    with pytest.raises(hornwork.InputError):
        query_values(harness, f"holds(J) or {code}")
    assert not (tmp_path / "ran").exists()


def test_a_query_past_the_limit_says_what_to_give(harness, monkeypatch):
    monkeypatch.setattr(query, "MAX_GOALS", 5)
    with pytest.raises(hornwork.InputError, match="Give a value for Kind or Name"):
        query_values(harness, "version(K, N, V)")


def test_rules_are_listed_by_requirement_or_one_in_full():
    titles = [each["title"] for each in run_json_command("rules")["files"]]
    assert [title[:2] for title in titles[1:10]] == [f"R{n}" for n in range(1, 10)]
    assert "& Old != New)" in run_command("rules", "changed").stdout
    assert [each["file"] for each in run_json_command("rules", "R4")["files"]] == ["r4_currency.dl"]
    assert "Did you mean changed" in run_json_command("rules", "chnged", exits=2)["error"]


def test_the_rule_reference_is_what_make_docs_writes():
    page = Path(__file__).parents[2] / "docs" / "rules.md"
    assert page.read_text() == run_command("rules", "--markdown").stdout
