import json
import os
import shutil
from pathlib import Path

import pytest

import hornwork
from hornwork.handlers import publish_handler
from tests.support.harness import AdvanceSummary, compute_version, read_directory, save_file
from tests.support.processes import run_command
from tests.support.short_form_harness import ShortFormHarness, format_roster


@pytest.fixture
def harness(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    harness = ShortFormHarness(tmp_path, {"report": {"attempts": 9}}, publish="site/out")
    harness.advance()
    return harness


def rewrite_report(harness, text):
    harness.edit("report.txt", text)
    harness.advance()
    return harness.submit_outputs(report=text)


def interrupt_at(monkeypatch, step):
    """Interrupt `publish` before its nth rename or sync, which leaves no record, as a kill does."""
    steps = iter(range(100))

    def make_interruptible(function):
        def call(*arguments):
            if "site" in str(arguments[0]) and next(steps) == step:
                raise KeyboardInterrupt
            return function(*arguments)

        return call

    monkeypatch.setattr(os, "rename", make_interruptible(os.rename))
    monkeypatch.setattr(
        publish_handler, "fsync_paths", make_interruptible(publish_handler.fsync_paths)
    )


def test_the_manifest_names_digests_and_workers(harness, tmp_path, monkeypatch):
    attempt = harness.write("report", "A").attempt
    monkeypatch.chdir(harness.library)
    harness.advance(
        hornwork.AttemptResult(attempt, model="m-1", effort="high", usage=hornwork.Usage(7))
    )
    published = read_directory(tmp_path / "site")
    manifest = json.loads(published.pop("out/manifest.json"))
    assert published == {"out/report.md": b"A"}
    assert (manifest["revision"], manifest["usage"]["by_model"]["m-1"]["input_tokens"]) == (1, 7)
    worker = {"job": "report", "attempt": "report@1", "model": "m-1", "effort": "high"}
    assert manifest["members"] == {
        "report": {"path": "report.md", "sha256": compute_version("A"), **worker}
    }
    assert harness.advance() == AdvanceSummary()


def test_every_earlier_publication_is_kept_with_whatever_was_added_to_it(harness):
    harness.submit_outputs(report="A")
    save_file(Path("site/out/mine.txt"), "Mine.")
    rewrite_report(harness, "B")
    rewrite_report(harness, "A")
    assert sorted(read_directory("site/out")) == ["manifest.json", "report.md"]
    backup = read_directory("site/out.earlier").items()
    assert sorted(data for path, data in backup if "manifest" not in path) == [b"A", b"B", b"Mine."]


@pytest.mark.parametrize("path", ["site/out", "site/out/manifest.json"])
def test_what_hornwork_did_not_publish_is_left_alone(harness, path):
    save_file(Path(path), "{}")
    assert harness.submit_outputs(report="A").stopped == "publish"
    assert "did not publish" in harness.reason and not harness.last.stops[0].uncertain
    assert read_directory("site") == {path.removeprefix("site/"): b"{}"}
    Path(path).unlink()
    assert harness.advance() == AdvanceSummary(ran="publish")


@pytest.mark.parametrize("step", range(5))
def test_a_kill_at_any_step_is_recovered_from(harness, monkeypatch, step):
    harness.submit_outputs(report="A")
    old = read_directory("site/out")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_at(patch, step)
        rewrite_report(harness, "B")
    files = read_directory("site/out")
    assert files in (old, {}) or (files["report.md"], len(files)) == (b"B", 2)

    assert harness.advance() == AdvanceSummary(ran="publish")
    assert Path("site/out/report.md").read_text() == "B"
    assert sorted(os.listdir("site")) == ["out", "out.earlier"]
    (backup,) = Path("site/out.earlier").iterdir()
    assert read_directory(backup) == old


@pytest.mark.parametrize("step", [3, 4])
def test_a_change_after_a_kill_is_uncertain_and_nothing_is_touched(harness, monkeypatch, step):
    harness.submit_outputs(report="A")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_at(patch, step)
        rewrite_report(harness, "B")
    save_file(Path("site/out/report.md"), "Someone else's.")
    before = read_directory("site")
    harness.advance()
    assert harness.last.stops[0].uncertain and read_directory("site") == before
    os.rename("site/out", "aside")
    assert harness.advance() == AdvanceSummary(ran="publish")


@pytest.mark.parametrize("destination", ["{artifact}/out", "{run}"])
def test_the_runs_own_directories_are_no_destination(tmp_path, destination):
    harness = ShortFormHarness(tmp_path, {"report": {}}, publish=destination)
    harness.advance()
    harness.submit_outputs(report="A")
    assert "overlaps the run" in harness.reason


def test_failed_keys_are_listed_and_a_member_may_be_named_manifest(tmp_path):
    roles = {
        "contents": {"handler": "hornwork.handlers.assemble"},
        "roster": {},
        "review": {"attempts": 1},
    }
    type_roles = {
        "review": {"each": "roster", "partial": True},
        "contents": {"path": "manifest.json"},
    }
    harness = ShortFormHarness(tmp_path, roles, type_roles, publish=str(tmp_path / "out"))
    harness.advance()
    harness.reply("roster", format_roster("a", "b"))
    assert harness.submit_outputs({"review[a]": "A", "review[b]": " "}).ran.endswith(
        "contents publish"
    )
    published = read_directory(tmp_path / "out")
    assert "review/a.md" in published and "review/b.md" not in published
    assembled, published_manifest = (
        json.loads(published[n]) for n in ("manifest.json", ".hornwork-manifest.json")
    )
    assert assembled["failed"] == published_manifest["failed"] == ["review[b]"]
    assert set(published_manifest["members"]) - set(assembled["members"]) == {"contents"}


def test_a_workers_name_stays_text_on_the_index_page(tmp_path):
    harness = ShortFormHarness(
        tmp_path, {"report": {}, "index": {"handler": "hornwork.handlers.assemble"}}
    )
    harness.advance()
    harness.advance(
        hornwork.AttemptResult(harness.write("report", "A").attempt, model="a|<b>\n# c")
    )
    assert "| report@1, a\\|\\<b\\> # c |" in harness.members["index"]


def test_drive_and_status_do_not_claim_an_altered_publication(harness, tmp_path):
    harness.submit_outputs(report="A")
    assert hornwork.drive(harness.run, worker="false").published == [str(tmp_path / "site/out")]
    Path("site/out/report.md").unlink()
    assert hornwork.drive(harness.run, worker="false").published == []
    assert "altered: report.md" in run_command("drive", harness.run, "--worker", "false").stdout
    assert "altered: report.md" in run_command("status", harness.run).stdout


def get_publication(harness):
    (publication,) = harness.status.publications
    return publication


def test_a_missing_publication_is_reported_and_restored(harness):
    harness.submit_outputs(report="A")
    assert get_publication(harness).state == "intact"
    for _ in range(2):
        shutil.rmtree("site/out")
        assert get_publication(harness).state == "missing"
        assert harness.advance() == AdvanceSummary(ran="publish")
        assert Path("site/out/report.md").read_text() == "A"
    Path("site/out/manifest.json").unlink()
    assert harness.advance() == AdvanceSummary()
    assert get_publication(harness).state == "altered"
    Path("site/out/report.md").unlink()
    assert harness.advance() == AdvanceSummary(ran="publish")


def test_a_waived_publication_is_not_restored(harness):
    harness.submit_outputs(report="A")
    shutil.rmtree("site/out")
    harness.waive("publish")
    assert harness.advance() == AdvanceSummary()


@pytest.mark.parametrize("path", ["report.md", "notes/added.md"])
def test_an_altered_publication_is_reported_and_left_alone(harness, path):
    harness.submit_outputs(report="A")
    save_file(Path("site/out/.DS_Store"), "")
    save_file(Path("site/out", path), "B")
    assert harness.advance() == AdvanceSummary()
    publication = get_publication(harness)
    assert publication.state == "altered" and f"altered: {path}." in publication.message


def test_a_publication_that_holds_a_refused_version_says_so_until_that_is_lifted(harness):
    harness.submit_outputs(report="A")
    hornwork.judge(harness.run, "report", outcome="refused", findings="False.")
    publication = get_publication(harness)
    assert publication.state == "refused" and "report" in publication.message
    hornwork.judge(harness.run, "report", outcome="accepted", by="ada")
    harness.advance()
    assert get_publication(harness).state == "intact"
    hornwork.rerun(harness.run, "publish")
    harness.advance()
    manifest = json.loads(Path("site/out/manifest.json").read_text())
    member = manifest["members"]["report"]
    assert (member["approved_by"], member["overridden_by"]) == ("ada", "ada")


def test_only_an_active_refusal_of_the_published_version_is_reported(harness):
    harness.submit_outputs(report="A")
    hornwork.judge(harness.run, "report", outcome="refused", findings="False.")
    harness.accept("report")
    rewrite_report(harness, " ")
    assert harness.status.refusals and get_publication(harness).state == "intact"
