"""The lists that `inspect` reports, and when a completion is current."""

import pytest

from tests.support.harness import AdvanceSummary, RunHarness, compute_version
from tests.support.plan_builders import (
    VERIFIES,
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_model_job,
    make_optional,
    make_order_only,
    make_refusal_input,
    make_verified_plan,
)

STYLE_CHECK = make_check_job("writer", style=make_file_input("style.md"))
FILES = {"style.md": "Plain."}


def test_an_older_refusal_does_not_replace_a_superseded_one(tmp_path):
    harness = RunHarness(tmp_path, make_verified_plan(check=STYLE_CHECK), files=FILES)
    harness.advance()
    harness.submit_outputs(writer="A")
    harness.advance(harness.write("verifier", "refuse report"), hold=["writer"])
    harness.waive("writer")
    harness.edit("style.md", "ban A")
    assert harness.advance(hold=["writer"]) == AdvanceSummary(ran="check")
    harness.accept("report")
    harness.edit("instruction.md", "Again.")
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.read_handout_input("writer", "refusal") is None


def test_an_answered_refusal_stays_present_until_the_output_changes(tmp_path):
    jobs = make_checked_plan(
        writer=make_model_job("report", outputs=["text", "notes"]),
        reader=make_code_job("echo", it=make_refusal_input("writer")),
    )
    harness = RunHarness(tmp_path, jobs)
    harness.advance()
    assert harness.submit_outputs(writer="bad A") == AdvanceSummary(
        ran="check reader", handed_out="writer"
    )
    assert harness.advance(harness.write("writer", "bad A", notes="It stands.")) == AdvanceSummary()
    assert harness.states["reader"] == "current"
    harness.edit("instruction.md", "Again.")
    harness.advance()
    assert harness.submit_outputs(writer="B") == AdvanceSummary(ran="check")
    assert harness.states["reader"] == "blocked"


def test_stale_acceptances_are_each_judges_latest_of_a_current_member(tmp_path):
    harness = RunHarness(
        tmp_path, make_checked_plan(check=STYLE_CHECK, second=STYLE_CHECK), files=FILES
    )
    harness.advance()
    harness.submit_outputs(writer="A")
    harness.edit("style.md", "Plainer.")
    assert harness.advance() == AdvanceSummary(ran="check second")
    assert harness.status.stale_acceptances == []
    harness.edit("style.md", "Plainest.")
    assert {each.id for each in harness.status.stale_acceptances} == {"check@2.1", "second@2.1"}
    harness.edit("style.md", "ban B")
    harness.refuse("report")
    harness.advance()
    harness.advance(harness.write("writer", "B"), hold=["writer"])
    harness.accept("report")
    assert harness.status.stale_acceptances == []


def test_historical_bases_are_each_judges_latest_that_holds_on_a_replaced_member(tmp_path):
    harness = RunHarness(tmp_path, make_verified_plan())
    harness.advance()
    harness.submit_outputs(writer="A")
    harness.submit_outputs(verifier="fine")
    harness.refuse("report")
    harness.advance()
    harness.submit_outputs(writer="B")
    historical = {(each.judge, each.role, *each.scope) for each in harness.status.historical_bases}
    assert historical == {("apply", "report", VERIFIES), ("apply", "verification")}
    harness.inject_handler_failure("apply")
    harness.submit_outputs(verifier="fine")
    assert harness.status.historical_bases == []
    harness.inject_handler_failure()
    assert harness.advance() == AdvanceSummary(ran="apply")
    assert harness.status.historical_bases == []


@pytest.mark.parametrize(
    "address", [make_file_input("style.md"), make_optional(make_file_input("style.md"))]
)
@pytest.mark.parametrize("text", ["Plainer.", None])
def test_current_outputs_need_order_only_inputs_to_be_as_pinned(tmp_path, address, text):
    harness = RunHarness(
        tmp_path,
        make_checked_plan(copy=make_code_job("echo", it=make_order_only(address))),
        files=FILES,
    )
    harness.advance()
    assert harness.output("copy") == "Plain."
    harness.edit("style.md", text)
    assert harness.advance() == AdvanceSummary()
    assert harness.output("copy") is None
    harness.waive("copy")
    assert harness.output("copy") == "Plain."


def test_current_outputs_disregard_the_own_refusal_and_a_lapsed_one(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_checked_plan(
            reader=make_code_job("echo", it=make_optional(make_refusal_input("writer")))
        ),
    )
    harness.advance()
    harness.submit_outputs(writer="bad A")
    assert harness.submit_outputs(writer="B") == AdvanceSummary(ran="check")
    assert harness.output("writer") == "B"
    assert harness.output("reader").endswith("Not bad A.")


def test_a_historical_basis_gives_the_handed_and_the_current_version(tmp_path):
    harness = RunHarness(tmp_path, make_verified_plan())
    harness.advance()
    harness.submit_outputs(writer="A")
    harness.submit_outputs(verifier="fine")
    harness.refuse("report")
    harness.advance()
    harness.submit_outputs(writer="B")
    (member,) = harness.status.historical_bases[0].replaced
    assert (member.role, member.handed, member.current) == ("report", *map(compute_version, "AB"))
