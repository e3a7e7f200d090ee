"""Rulings 11 to 13: results, moving a run, and cleanup."""

import os
import shutil

import pytest

import hornwork
from hornwork import AttemptResult
from tests.support.harness import (
    AdvanceSummary,
    RunHarness,
    read_directory,
    save_file,
    write_library,
)
from tests.support.plan_builders import (
    make_checked_plan,
    make_model_job,
    make_role_input,
    make_verified_plan,
)


@pytest.fixture
def harness(tmp_path):
    harness = RunHarness(
        tmp_path, make_checked_plan(writer=make_model_job("report", outputs=["text", "notes"]))
    )
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    return harness


@pytest.mark.parametrize("unknown", ["writer@2", "nobody@1", "writer", ""])
def test_11_an_unknown_attempt_rejects_the_whole_call(harness, unknown):
    with pytest.raises(hornwork.InputError):
        harness.advance(harness.write("writer", "A"), AttemptResult(unknown))
    assert harness.states == {"writer": "open", "check": "blocked"}
    assert harness.advance(AttemptResult("writer@1")) == AdvanceSummary(ran="check")


def test_11_a_problem_without_a_primary_output_is_the_reason(harness):
    result = harness.write("writer", notes="Some.", problem="The source is empty.")
    assert harness.advance(result) == AdvanceSummary(stopped="writer")
    assert "The source is empty." in harness.reason


def test_11_a_problem_beside_a_primary_output_is_kept_and_shown(harness):
    assert harness.advance(
        harness.write("writer", "A", problem="Unsure of line 3.")
    ) == AdvanceSummary(ran="check", stopped="writer")
    assert harness.last.problems == {"writer@1": "Unsure of line 3."}
    assert not harness.last.publishable
    assert harness.members == {"report": "A"}


def test_11_a_result_with_no_output_is_a_failure(harness):
    assert harness.advance(AttemptResult("writer@1")) == AdvanceSummary(stopped="writer")
    assert harness.last.closed == {"writer@1": "failed"}


def test_11_outputs_and_findings_are_kept_byte_for_byte(harness):
    text, findings = "\ufeff A\r\n\x00é\n\n", "\n---\n  two\r\nlines \x1b é\n\n"
    harness.advance(harness.write("writer", text, notes=b"\xff\xfe\x00"))
    kept = hornwork.current_outputs(harness.run, "writer")
    assert kept == {"text": text.encode(), "notes": b"\xff\xfe\x00"}
    assert harness.members == {"report": text}
    harness.refuse("report", findings)
    harness.advance()
    assert harness.status.refusals[0].findings == findings
    assert harness.read_handout_input("writer", "refusal").split("\n---\n", 1)[1] == findings


@pytest.mark.parametrize("name", ["text", "notes"])
@pytest.mark.parametrize("kind", ["link", "folder", "pipe"])
def test_11_an_output_must_be_a_regular_file(harness, name, kind):
    result = harness.write("writer", "A", notes="N")
    path = harness.handouts["writer"].outputs[name]
    path.unlink()
    makers = {"folder": os.mkdir, "pipe": os.mkfifo}
    makers.get(kind, lambda it: os.symlink(harness.library / "instruction.md", it))(path)
    assert harness.advance(result) == AdvanceSummary(stopped="writer")
    assert "regular file" in harness.reason
    assert harness.members == {}


def test_11_the_unchanged_answer_test_applies_to_a_refusal_answered_before(harness):
    harness.submit_outputs(writer="bad A")
    assert harness.advance(harness.write("writer", "bad A", notes="It stands.")) == AdvanceSummary()
    harness.edit("instruction.md", "Again.")
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.read_handout_input("writer", "refusal").endswith("Not bad A.")
    assert harness.advance(harness.write("writer", "bad A", notes="It stands.")) == AdvanceSummary(
        stopped="writer"
    )


@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_12_a_run_can_be_moved_or_copied_with_its_open_attempts(tmp_path, relocate):
    harness = RunHarness(tmp_path, make_verified_plan())
    harness.advance()
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check", handed_out="verifier")
    harness.write("verifier", "fine")
    old, harness.run = harness.run, tmp_path / "élse where"
    relocate(old, harness.run)
    assert harness.advance() == AdvanceSummary()
    (handout,) = harness.status.open_attempts
    prompt = handout.prompt.read_text()
    assert f"output.text = {handout.outputs['text']}\n" in prompt
    assert handout.prompt.is_relative_to(harness.run)
    assert str(old) not in prompt
    assert harness.advance(AttemptResult("verifier@1")) == AdvanceSummary(ran="apply")
    assert harness.members == {"report": "A", "verification": "fine"}
    assert not (old / "artifact" / "verification.md").exists()


def test_12_a_library_can_be_moved(tmp_path):
    harness = RunHarness(
        tmp_path, make_checked_plan(reader=make_model_job(report=make_role_input("report")))
    )
    harness.advance()
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check", handed_out="reader")
    moved = harness.library.rename(tmp_path / "moved")
    assert harness.advance(library=moved) == AdvanceSummary()
    assert str(moved / "instruction.md") in harness.handouts["reader"].prompt.read_text()
    assert harness.submit_outputs(reader="R") == AdvanceSummary()
    assert harness.condition == "publishable"


def test_12_status_mentions_an_edited_plan_or_type(harness):
    assert harness.status.edited == []
    harness.edit("type.yaml", "roles: {}")
    assert harness.status.edited == [harness.library / "type.yaml"]
    harness.edit("plan.yaml", "jobs: {}")
    assert set(harness.status.edited) == {
        harness.library / "type.yaml",
        harness.library / "plan.yaml",
    }


def test_13_cleanup_touches_only_the_artifact_and_the_hand_outs(harness):
    for name in ("mine.txt", "notes/mine.txt", "artifact/stray/x", "handouts/stray@9/x"):
        save_file(harness.run / name, "x")
    harness.submit_outputs(writer="A")
    assert read_directory(harness.run / "artifact") == {"report.md": b"A"}
    assert not (harness.run / "artifact" / "stray").exists()
    assert not (harness.run / "handouts" / "stray@9").exists()
    assert (harness.run / "mine.txt").exists()
    assert (harness.run / "notes" / "mine.txt").exists()


@pytest.mark.parametrize(
    "link_path", ["artifact/link", "artifact/report.md", "artifact", "handouts/link", "workspace"]
)
def test_13_cleanup_follows_no_link(harness, tmp_path, link_path):
    outside = tmp_path / "outside"
    save_file(outside / "precious.md", "mine")
    link = harness.handouts["writer"].workspace / "link"
    link = link if link_path == "workspace" else harness.run / link_path
    shutil.rmtree(link, ignore_errors=True)
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(outside / "precious.md" if link_path.endswith(".md") else outside)
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check")
    assert read_directory(outside) == {"precious.md": b"mine"}
    assert harness.members == {"report": "A"}


@pytest.mark.parametrize("directory", ["artifact", "handouts"])
def test_13_start_refuses_a_directory_that_cleanup_would_touch(tmp_path, directory):
    save_file(tmp_path / "run" / directory / "precious.md", "mine")
    with pytest.raises(hornwork.InputError, match=directory):
        hornwork.start_run(
            tmp_path / "run", write_library(tmp_path / "library", **make_checked_plan())
        )
    assert read_directory(tmp_path / "run") == {f"{directory}/precious.md": b"mine"}
