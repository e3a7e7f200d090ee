"""What an earlier run gives a new one, and why it does not."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import hornwork
from tests.support.harness import AdvanceSummary, RunHarness, read_directory
from tests.support.plan_builders import (
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_model_job,
    make_optional,
    make_order_only,
    make_plan,
    make_roster_plan,
    make_verified_plan,
)

FILES = {"source.md": "source", "other.md": "other", "criteria.md": "none"}


def make_writer_plan(**inputs):
    writer = make_model_job("report", **{"source": make_file_input("source.md")} | inputs)
    return make_checked_plan(
        writer=writer, check=make_check_job("writer", criteria=make_file_input("criteria.md"))
    )


@pytest.fixture
def start_harness(tmp_path):
    def start_harness(name, plan=None, parameters=None, **files):
        files = FILES | {f"{stem}.md": text for stem, text in files.items()}
        harness = RunHarness(
            tmp_path / name, plan or make_writer_plan(), files=files, parameters=parameters
        )
        harness.advance()
        return harness

    return start_harness


@pytest.fixture
def old(start_harness):
    harness = start_harness("old")
    harness.write("writer", "A")
    harness.advance(hornwork.AttemptResult("writer@1", model="big", effort="high"))
    return harness


def apply_reuse(new, *olds):
    matches = hornwork.reuse(new.run, [each.run for each in olds])
    return new.advance(*(match.result for match in matches if match.result))


def get_miss_reason(new, *olds):
    (match,) = hornwork.reuse(new.run, [each.run for each in olds])
    assert match.result is None
    assert not any(path.exists() for path in new.handouts[match.job].outputs.values())
    return match.reason


def test_the_bytes_travel_and_this_runs_check_accepts_them(start_harness, old):
    new = start_harness("new")
    assert apply_reuse(new, old) == AdvanceSummary(ran="check")
    assert new.members == {"report": "A"}


def describe_workers(attempt):
    return {"text": repr(attempt.read_workers("all")).encode()}


def test_the_origin_and_the_original_worker_are_recorded(start_harness, old):
    jobs = make_writer_plan()["jobs"] | {
        "who": make_code_job(describe_workers, all={"coverage": True})
    }
    new = start_harness("new", make_plan(**jobs))
    apply_reuse(new, old)
    origin = f"writer@1 of run run ({old.status.run_id})"
    assert f"'model': 'big', 'effort': 'high', 'origin': '{origin}'" in new.output("who")


def test_a_stricter_check_refuses_it_and_the_second_hand_out_is_not_filled(start_harness, old):
    new = start_harness("new", criteria="ban A")
    assert apply_reuse(new, old) == AdvanceSummary(ran="check", handed_out="writer")
    assert hornwork.reuse(new.run, [old.run]) == []


def test_a_corrected_member_is_reused_with_its_auxiliary_output_and_its_verdict(start_harness):
    plan = make_verified_plan(writer=make_model_job("report", outputs=("text", "answers")))
    old, new = start_harness("old", plan), start_harness("new", plan)
    old.submit_outputs(writer="bad")
    old.advance(old.write("writer", "B", answers="corrected"))
    old.submit_outputs(verifier="fine")
    assert apply_reuse(new, old) == AdvanceSummary(ran="check", handed_out="verifier")
    assert apply_reuse(new, old) == AdvanceSummary(ran="apply")
    assert hornwork.current_outputs(new.run, "writer") == {"text": b"B", "answers": b"corrected"}
    assert new.condition == "publishable"


@pytest.mark.parametrize(
    ("plan", "files", "reason"),
    [
        (make_writer_plan(), {"source": "edited"}, "input source changed"),
        (make_writer_plan(), {"instruction": "Write less."}, "input instruction changed"),
        (make_writer_plan(more=make_file_input("other.md")), {}, "input more changed"),
        (
            make_writer_plan(source=make_optional(make_file_input("gone.md"))),
            {},
            "input source changed",
        ),
        (make_checked_plan(), {}, "input source changed"),
        (make_writer_plan(parameters={"tone": "dry"}), {}, "parameter tone changed"),
        (make_plan(author=make_model_job("report")), {}, "it completed no attempt there"),
        (
            make_plan(
                writer=make_model_job(
                    "report", outputs=["body"], source=make_file_input("source.md")
                )
            ),
            {},
            "the primary output is now body",
        ),
    ],
)
def test_a_different_hand_out_is_a_miss(start_harness, old, plan, files, reason):
    assert get_miss_reason(start_harness("new", plan, **files), old) == reason


@pytest.mark.parametrize(
    "more",
    [make_order_only(make_file_input("other.md")), make_optional(make_file_input("gone.md"))],
)
def test_an_input_that_is_order_only_or_absent_makes_no_difference(start_harness, old, more):
    assert apply_reuse(start_harness("new", make_writer_plan(more=more)), old) == AdvanceSummary(
        ran="check"
    )


@pytest.mark.parametrize(
    ("before", "after", "value", "hit"),
    [
        ({"p": "{param:x} in {workspace}"}, {"p": "{param:x} in {workspace}"}, "1", True),
        ({"p": "{param:x}"}, {"p": "{param:x}"}, "2", False),
        ({"p": "{param:x} {run-id}"}, {"p": "{param:x} {run-id}"}, "1", False),
        ({"q": "{param:x}", "p": "gone"}, {"q": "{param:x}"}, "1", False),
    ],
)
def test_parameters_are_compared_by_value(start_harness, before, after, value, hit):
    old = start_harness("old", make_writer_plan(parameters=before), {"x": "1"})
    old.submit_outputs(writer="A")
    new = start_harness("new", make_writer_plan(parameters=after), {"x": value})
    (match,) = hornwork.reuse(new.run, [old.run])
    assert (bool(match.result), match.reason) == (hit, "" if hit else "parameter p changed")


def test_a_refusal_in_force_is_a_miss(start_harness, old):
    refusal = old.refuse("report")
    assert get_miss_reason(start_harness("new"), old) == f"refused there ({refusal.id})"


def test_a_refused_first_try_is_a_miss(start_harness):
    old = start_harness("old")
    old.submit_outputs(writer="bad")
    assert get_miss_reason(start_harness("new"), old) == "refused there (check@1.1)"


def test_an_output_that_nothing_accepted_is_a_miss(start_harness):
    old = start_harness("old", make_plan(writer=make_writer_plan()["jobs"]["writer"]))
    old.submit_outputs(writer="A")
    assert (
        get_miss_reason(start_harness("new"), old)
        == "the output of writer@1 was never accepted there"
    )


def test_an_acceptance_that_went_stale_in_the_old_run_is_judged_afresh(start_harness, old):
    old.edit("criteria.md", "stricter")
    old.inject_handler_failure("check")
    assert old.advance() == AdvanceSummary(ran="check", stopped="check")
    assert apply_reuse(start_harness("new"), old) == AdvanceSummary(ran="check")


@pytest.mark.parametrize("library_state", ["edited", "gone"])
def test_the_old_library_plays_no_part(start_harness, old, library_state):
    old.edit("criteria.md", "ban A")
    old.edit("source.md", "edited")
    if library_state == "gone":
        shutil.rmtree(old.library)
    assert get_miss_reason(start_harness("edited", source="edited"), old) == "input source changed"
    assert apply_reuse(start_harness("new"), old) == AdvanceSummary(ran="check")


def test_the_old_run_is_only_read(start_harness, old):
    before = read_directory(old.run)
    apply_reuse(start_harness("new"), old)
    assert read_directory(old.run) == before


@pytest.mark.parametrize(
    "damage", ["PRAGMA user_version = 99", "UPDATE versions SET content = x'00'"]
)
def test_an_unreadable_run_is_a_miss_and_the_next_is_tried(start_harness, old, damage):
    good = start_harness("good")
    good.submit_outputs(writer="B")
    with closing(sqlite3.connect(old.run / "records.sqlite", isolation_level=None)) as store:
        store.execute(damage)
    new = start_harness("new")
    assert get_miss_reason(new, old).startswith("unreadable format: ")
    apply_reuse(new, old, good)
    assert new.members == {"report": "B"}


def test_each_old_run_gives_its_reason(start_harness, old):
    other = start_harness("other", make_plan(author=make_model_job("report")))
    assert get_miss_reason(start_harness("new", source="edited"), old, other) == (
        f"{old.run}: input source changed; {other.run}: it completed no attempt there"
    )


def test_a_folder_with_no_run_is_an_error_and_no_miss(start_harness, tmp_path):
    with pytest.raises(hornwork.NoRunError):
        hornwork.reuse(start_harness("new").run, [tmp_path / "mistyped"])


def test_a_workers_files_are_left_alone_but_filling_can_be_repeated(start_harness, old):
    new = start_harness("new")
    assert hornwork.reuse(new.run, [old.run]) == hornwork.reuse(new.run, [old.run])
    result = new.write("writer", "mine")
    assert "a worker has already written" in hornwork.reuse(new.run, [old.run])[0].reason
    new.advance(result)
    assert new.members == {"report": "mine"}


def test_items_are_matched_key_by_key(start_harness):
    old = start_harness("old", make_roster_plan("a", {"key": "b", "title": "B"}, "c"))
    old.submit_outputs({f"review[{key}]": key for key in "abc"})
    new = start_harness(
        "new", make_roster_plan({"key": "a", "unread": 1}, {"key": "b", "title": "New"}, "d")
    )
    assert {match.job: match.reason for match in hornwork.reuse(new.run, [old.run])} == {
        "review[a]": "",
        "review[b]": "input item changed",
        "review[d]": "it completed no attempt there",
    }
