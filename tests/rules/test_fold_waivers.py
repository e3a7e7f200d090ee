"""An amendment that changes only the paths in a fold waives the model jobs that read it."""

import pytest

import hornwork
from tests.support.harness import RunHarness, write_library
from tests.support.plan_builders import (
    format_roster,
    make_file_input,
    make_fold_input,
    make_model_job,
    make_optional,
    make_roster_plan,
)

REVIEW = "---\nscore: {}\n---\n"


class FoldHarness(RunHarness):
    """A run with one accepted review, and a completed summary that folds it."""

    def __init__(self, directory, fold=None, each=None):
        fold = fold or make_fold_input("review")
        summary = make_model_job(each=each, reviews=fold, style=make_file_input("style.md"))
        self.plan = make_roster_plan("a", summary=summary)
        super().__init__(directory, self.plan, files={"style.md": "1"})
        self.advance()
        self.submit_outputs({"review[a]": REVIEW.format(1)})
        self.submit_outputs({"summary[a]" if each else "summary": "S"})

    def amend(self, path="moved/{key}.md"):
        """Amend the review's path, and return whether that waived the summary."""
        self.plan["roles"]["review"]["path"] = path
        write_library(self.library, **self.plan)
        hornwork.amend(self.run)
        return "only the paths" in str(hornwork.log(self.run))


@pytest.mark.parametrize("fields", [{}, {"fields": ["score"]}])
def test_a_new_path_waives_the_reader(tmp_path, fields):
    harness = FoldHarness(tmp_path, make_fold_input("review") | fields)
    assert harness.amend()
    assert harness.advance().handed_out == ""


def test_a_reader_that_has_answered_a_refusal_is_waived(tmp_path):
    harness = FoldHarness(tmp_path)
    harness.refuse("summary")
    harness.advance()
    harness.submit_outputs(summary="S2")
    assert harness.amend()
    assert harness.advance().handed_out == ""


def test_another_amendment_waives_nothing(tmp_path):
    harness = FoldHarness(tmp_path)
    harness.plan["jobs"]["review"]["max-attempts"] = 5
    assert not harness.amend("review/{key}.md")


@pytest.mark.parametrize("fields", [{}, {"fields": ["score"]}])
def test_a_changed_member_is_not_waived(tmp_path, fields):
    harness = FoldHarness(tmp_path, make_fold_input("review") | fields)
    harness.refuse("review[a]")
    harness.advance()
    harness.advance(harness.write("review[a]", REVIEW.format(2)), max_open=0)
    assert not harness.amend()


def test_a_fold_that_has_gone_absent_is_not_waived(tmp_path):
    harness = FoldHarness(tmp_path, make_optional(make_fold_input("review")))
    harness.plan["files"]["roster.yaml"] = format_roster("a", open=True)
    harness.edit("roster.yaml", format_roster("a", open=True))
    harness.advance(max_open=0)
    assert not harness.amend()


@pytest.mark.parametrize("change", ["input", "definition", "rerun", "open"])
def test_a_reader_with_other_work_is_not_waived(tmp_path, change):
    harness = FoldHarness(tmp_path)
    if change == "definition":
        harness.plan["jobs"]["summary"]["parameters"] = {"tone": "formal"}
    elif change == "rerun":
        hornwork.rerun(harness.run, "summary")
    else:
        harness.edit("style.md", "2")
    if change == "open":
        harness.advance()
        harness.edit("style.md", "1")
    assert not harness.amend()


def test_a_cancelled_reader_stays_cancelled(tmp_path):
    harness = FoldHarness(tmp_path, each="roster")
    harness.cancel("summary[a]")
    assert not harness.amend()
