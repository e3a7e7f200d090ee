"""A document over a limit is rejected, and loading takes time linear in the plan's size."""

import json
import sys

import pytest

from hornwork import InputError
from hornwork.loader.members import parse_roster
from hornwork.loader.plan import load_plan
from hornwork.model import limits
from hornwork.model.plan import Role
from tests.loader.sample_library import collect_diagnostics, write_library
from tests.support.harness import save_file
from tests.support.short_form_harness import format_roster, write_plan

ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("limit", "size", "expected"),
    [
        ("MAX_DOCUMENT_BYTES", 100, "the file is over the limit"),
        ("MAX_DOCUMENT_NODES", 20, "the document is over the limit of 20 values"),
        ("MAX_JOBS", 5, "over the limit of 5 jobs"),
        ("MAX_INPUTS", 10, "over the limit of 10 inputs"),
    ],
)
def test_a_plan_past_a_limit_is_refused(tmp_path, monkeypatch, limit, size, expected):
    monkeypatch.setattr(limits, limit, size)
    (diagnostic,) = collect_diagnostics(write_library(tmp_path))
    assert expected in diagnostic.message


@pytest.mark.parametrize(
    ("text", "expected"),
    [(ALIASES, "with its aliases expanded"), ("[" * 65 + "]" * 65, "nesting is over")],
    ids=["aliases", "nesting"],
)
def test_a_small_file_cannot_expand_to_a_huge_document(tmp_path, text, expected):
    save_file(tmp_path / "plan.yaml", text)
    (diagnostic,) = collect_diagnostics(tmp_path / "plan.yaml")
    assert expected in diagnostic.message


def test_a_name_may_be_as_long_as_the_limit_and_no_longer(tmp_path):
    name = "n" * limits.MAX_NAME_BYTES
    assert name in load_plan(write_library(tmp_path, "plan.yaml", "check-brief", name), {}).jobs
    (diagnostic,) = collect_diagnostics(
        write_library(tmp_path, "plan.yaml", "check-brief", f"{name}n")
    )
    assert "at most 100 bytes" in diagnostic.message


def test_a_roster_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_KEYS", 2)
    role = Role("roster", "roster.json")
    assert list(parse_roster(role, format_roster("a", "b").encode()).items) == ["a", "b"]
    with pytest.raises(InputError, match="over the limit of 2 items"):
        parse_roster(role, format_roster("a", "b", "c").encode())


def count_load_steps(directory, count, reads):
    """Writers that each cite what they read, all verified by one role, as the first is."""
    names = [f"r{number}" for number in range(count)]
    roles = {"hub": {}, "hub-verdict": {}, "verdict": {}, "end": {"reads": names}}
    roles |= {name: {"reads": [reads(number)]} for number, name in enumerate(names)}
    relations = {name: {"cites": entry["reads"]} for name, entry in roles.items() if entry}
    relations |= {"hub-verdict": {"verifies": ["hub"]}, "verdict": {"verifies": names}}
    plan = write_plan(directory, roles, {name: {"relations": r} for name, r in relations.items()})
    assert len(json.loads(plan.read_text())["roles"]) * 2 == len(load_plan(plan, {}).jobs)
    steps = 0

    def count_step(*_):
        nonlocal steps
        steps += 1
        return count_step

    previous_trace = sys.gettrace()
    sys.settrace(count_step)
    try:
        load_plan(plan, {})
    finally:
        sys.settrace(previous_trace)
    return steps


@pytest.mark.parametrize(
    "reads", [lambda n: "hub", lambda n: f"r{n - 1}" if n else "hub"], ids=["star", "chain"]
)
def test_loading_takes_steps_in_proportion_to_the_plan(tmp_path, reads):
    small, middle, large = (count_load_steps(tmp_path / str(n), n, reads) for n in (50, 150, 250))
    assert large - middle < 1.05 * (middle - small)
