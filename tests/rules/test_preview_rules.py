"""The resources that a preview takes each job to depend on, and to affect."""

import pytest

from tests.rules.queries import query_single_column
from tests.support.harness import RunHarness
from tests.support.plan_builders import (
    BLOCKED,
    COMPLETE,
    COVERAGE,
    add_disposition,
    format_roster,
    make_attempt_input,
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_fold_input,
    make_handed_input,
    make_model_job,
    make_order_only,
    make_output_input,
    make_plan,
    make_role_input,
    make_roster_plan,
    make_self_accepting_job,
    make_verified_plan,
)


def test_a_code_job_is_run_and_a_model_job_handed_out(tmp_path):
    harness = RunHarness(
        tmp_path, make_plan(note=make_self_accepting_job("note"), writer=make_model_job())
    )
    assert [query_single_column(harness, "next_action", job) for job in ("note", "writer")] == [
        {"run"},
        {"hand out"},
    ]


@pytest.mark.parametrize(
    ("address", "resource"),
    [(make_fold_input("review"), "template review"), (COVERAGE, "artifact")],
)
def test_an_order_only_input_is_a_dependency_only_while_it_is_missing(tmp_path, address, resource):
    harness = RunHarness(
        tmp_path, make_roster_plan("a", reader=make_code_job("echo", it=make_order_only(address)))
    )
    harness.advance()
    assert resource in query_single_column(harness, "depends_on_resource", "reader")
    harness.submit_outputs({"review[a]": "RA"})
    assert query_single_column(harness, "depends_on_resource", "reader") == set()


@pytest.mark.parametrize(
    ("brief", "expected"), [(COMPLETE, {"role report"}), (BLOCKED, {"role brief"})]
)
def test_a_disposition_is_a_dependency_of_the_jobs_that_it_skips(tmp_path, brief, expected):
    harness = RunHarness(
        tmp_path, add_disposition(make_checked_plan(), "report"), files={"brief.md": brief}
    )
    harness.advance()
    assert query_single_column(harness, "depends_on_resource", "writer") == expected


def test_a_roster_is_a_dependency_of_the_instances_that_it_skips(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan("a", plain=make_model_job(each="roster")))
    harness.advance()
    assert query_single_column(harness, "depends_on_resource", "plain[a]") == set()
    harness.edit("roster.yaml", format_roster({"key": "a", "include": False}))
    harness.advance()
    assert query_single_column(harness, "depends_on_resource", "plain[a]") == {"role roster"}


HANDED_INPUTS = {"record": make_attempt_input("verifier"), "it": make_handed_input("report")}
READERS = {
    "candidate": (make_code_job("echo", it=make_output_input("writer")), {"report"}),
    "handed-member": (make_code_job("echo", **HANDED_INPUTS), {"report"}),
    "member": (make_code_job("echo", it=make_role_input("report")), {"report"}),
    "member-for-its-own-role": (
        make_code_job("echo", "copy", it=make_role_input("report")),
        {"copy"},
    ),
    "model-candidate": (make_model_job(it=make_output_input("writer")), set()),
    "model-handed-member": (make_model_job(**HANDED_INPUTS), set()),
    "model-member": (make_model_job(it=make_role_input("report")), set()),
    "model-for-its-own-role": (make_model_job("copy"), set()),
}


@pytest.mark.parametrize(("reader", "roles"), READERS.values(), ids=READERS)
def test_which_roles_a_job_may_judge(tmp_path, reader, roles):
    harness = RunHarness(tmp_path, make_verified_plan(reader=reader))
    assert query_single_column(harness, "may_judge", "reader") == roles
    assert ("artifact" in query_single_column(harness, "may_affect", "reader")) == bool(roles)


def accept_the_partner(attempt):
    attempt.judge("partner", outcome="accepted")


def test_a_job_that_has_judged_a_partner_may_do_so_again(tmp_path):
    odd = make_check_job("writer", partner=make_role_input("note")) | {
        "handler": make_code_job(accept_the_partner)["handler"]
    }
    harness = RunHarness(tmp_path, make_checked_plan(note=make_self_accepting_job("note"), odd=odd))
    harness.advance()
    assert query_single_column(harness, "may_judge", "odd") == {"report"}
    harness.submit_outputs(writer="A")
    assert query_single_column(harness, "may_judge", "odd") == {"report", "note"}


@pytest.mark.parametrize("has_condition", [False, True])
def test_a_roster_is_a_dependency_of_a_role_with_a_condition_on_its_item(tmp_path, has_condition):
    roles = {"note": {"when": {"item": "title", "in": ["A"]}}} if has_condition else {}
    note = make_model_job("note", each="roster")
    harness = RunHarness(
        tmp_path, make_roster_plan({"key": "a", "title": "A"}, roles=roles, note=note)
    )
    harness.advance()
    resources = query_single_column(harness, "depends_on_resource", "note[a]")
    assert ("role roster" in resources) == has_condition
