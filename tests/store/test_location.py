"""A moved or copied project uses its own library and destination."""

import shutil
from pathlib import Path

import pytest

import hornwork
from hornwork import AttemptResult
from tests.support.harness import save_file
from tests.support.short_form_harness import write_plan


def write_report(run):
    """Answer each hand-out with the text of its input, and return the number of hand-outs."""
    handouts = hornwork.advance(run).handouts
    for handout in handouts:
        handout.outputs["report"].write_bytes(handout.read("notes"))
    hornwork.advance(run, [AttemptResult(handout.attempt) for handout in handouts])
    return len(handouts)


def create_project(root, monkeypatch, library=None, is_absolute=False):
    """Publish `root/notes.md` to `root/published`, from a run in `root/runs/first`."""
    save_file(root / "notes.md", "Original.\n")
    monkeypatch.chdir(root)
    roles = {"report": {"inputs": {"notes": {"file": "{param:notes}"}}}}
    destination = str(root / "published") if is_absolute else "published"
    path = write_plan(library or root / "library", roles, publish=destination)
    hornwork.start_run("runs/first", path, {"notes": "./notes.md"})
    assert write_report("runs/first") == 1


@pytest.mark.parametrize("variant", ["relative", "absolute-destination", "external-library"])
def test_a_copy_reads_and_publishes_inside_itself(tmp_path, monkeypatch, variant):
    library = tmp_path / "shared" if variant == "external-library" else None
    create_project(tmp_path / "original", monkeypatch, library, variant == "absolute-destination")
    shutil.copytree(tmp_path / "original", tmp_path / "trial")
    assert write_report(tmp_path / "trial/runs/first") == 0
    # A copy of a copy follows both moves.
    copy = shutil.copytree(tmp_path / "trial", tmp_path / "other/second")
    save_file(copy / "notes.md", "Edited.\n")
    assert write_report(copy / "runs/first") == 1
    assert (copy / "published/report.md").read_text() == "Edited.\n"
    for name in ("original", "trial"):
        assert write_report(tmp_path / name / "runs/first") == 0
        assert (tmp_path / name / "published/report.md").read_text() == "Original.\n"


def test_a_copy_uses_its_own_library(tmp_path, monkeypatch):
    create_project(tmp_path / "original", monkeypatch)
    copy = shutil.copytree(tmp_path / "original", tmp_path / "trial")
    save_file(copy / "library/report.txt", "Write it differently.\n")
    (handout,) = hornwork.advance(copy / "runs/first").handouts
    assert handout.inputs[handout.instruction] == copy / "library/report.txt"


@pytest.mark.parametrize("has_external_library", [False, True])
def test_a_run_that_moves_alone_keeps_its_project(tmp_path, monkeypatch, has_external_library):
    root = tmp_path / "original"
    create_project(root, monkeypatch, tmp_path / "shared" if has_external_library else None)
    (tmp_path / "archive").mkdir()
    Path("runs").rename(tmp_path / "archive/runs")
    save_file(root / "notes.md", "Edited.\n")
    assert write_report(tmp_path / "archive/runs/first") == 1
    assert (root / "published/report.md").read_text() == "Edited.\n"


def test_a_clone_restores_the_empty_directories_of_an_open_attempt(tmp_path):
    path = write_plan(tmp_path / "library", {"report": {}})
    hornwork.start_run(tmp_path / "run", path)
    (handout,) = hornwork.advance(tmp_path / "run").handouts
    directories = (handout.workspace, handout.outputs["report"].parent, tmp_path / "run/artifact")
    for directory in directories:
        directory.rmdir()
    hornwork.advance(tmp_path / "run")
    assert all(directory.is_dir() for directory in directories)
