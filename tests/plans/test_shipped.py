"""Each shipped plan runs to its end on real source, and spends no attempt that it need not."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import hornwork
from hornwork.loader.lint import iter_warnings
from hornwork.loader.plan import load_plan
from hornwork.loader.shipped import list_shipped_plans
from hornwork.plans.standin.__main__ import answer_handout
from tests.plans.standin_loop import STANDARD_LIBRARY, copy_of, settle
from tests.support.harness import compute_version, read_directory, save_file

REPORTS = ["architecture", "behaviour", "risks"]
AFTER_VERIFICATION = ["synthesis", "synthesis-verification", "overview"]


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def start(plan, source, run="run"):
    hornwork.start_run(run, plan, {"source": str(source)})
    return Path(run)


@pytest.mark.parametrize("name", list_shipped_plans())
def test_a_shipped_plan_loads_by_name_and_can_cover_every_relation(name):
    plan = load_plan(name, {}, all_parameters=False)
    assert (plan.name, plan.path) == (name, list_shipped_plans()[name])
    assert list(iter_warnings(plan)) == []


def test_the_analysis_is_short_and_the_review_is_in_the_full_form():
    analysis, review = (
        Path(list_shipped_plans()[name]).read_text() for name in ("analysis", "review")
    )
    assert analysis.count("\n") < 120 and "\njobs:" not in analysis
    assert "\nroles:" not in review


@pytest.mark.parametrize("source", ["json", "email", "textwrap.py", "this.py"])
def test_review_is_refused_by_its_check_then_by_its_verifier_and_is_corrected(source):
    run, refusals = start("review", STANDARD_LIBRARY / source), []

    def worker(handout):
        if refusal := handout.inputs["refusal"]:
            refusals.append(refusal.read_text())
        answer_handout(handout.prompt)

    status, handed = settle(run, worker)
    assert handed == ["report", "report", "verification", "report", "verification"]
    assert status.condition == "publishable"
    assert "does not resolve" in refusals[0] and "Count again" in refusals[1]
    artifact = read_directory(run / "artifact")
    assert sorted(artifact) == ["README.md", "report.md", "verification.md"]
    assert b"stand-in" in artifact["report.md"] and b"planted" not in artifact["report.md"]
    assert compute_version(artifact["report.md"]).encode() in artifact["README.md"]


def test_the_stand_in_runs_as_a_command_and_says_what_it_is(tmp_path):
    save_file(tmp_path / "my sourcé" / "a b.py", "def f():\r\n    return 1\r\n")
    run = start("review", tmp_path / "my sourcé", "a run")

    def worker(handout):
        command = [sys.executable, "-m", "hornwork.plans.standin", handout.prompt]
        assert "not a model" in subprocess.check_output(command, text=True)

    assert settle(run, worker)[0].publishable
    assert "`a b.py:1-2`" in (run / "artifact/report.md").read_text()


def test_the_stand_in_reports_a_problem_when_there_is_nothing_to_review(tmp_path):
    save_file(tmp_path / "empty.py", "")
    status, _ = settle(start("review", tmp_path / "empty.py"))
    assert "no text to review" in status.stops[0].reason


def test_analysis_publishes_with_one_attempt_a_job():
    status, handed = settle(start("analysis", STANDARD_LIBRARY / "logging"))
    assert handed == ["boundary", *REPORTS, "reconciliation", "verification", *AFTER_VERIFICATION]
    assert status.condition == "publishable"
    published = read_directory("published")
    manifest = json.loads(published.pop("manifest.json"))
    assert published == read_directory("run/artifact")
    digests = {each["path"]: each["sha256"] for each in manifest["members"].values()}
    assert digests == {path: compute_version(data) for path, data in published.items()}
    assert manifest["members"]["risks"]["model"] == "stand-in"


def test_analysis_ends_early_when_the_boundary_says_so(tmp_path):
    save_file(tmp_path / "essays" / "one.txt", "No code here.\n")
    status, handed = settle(start("analysis", tmp_path / "essays"))
    assert (handed, status.condition) == (["boundary", "overview"], "publishable")
    assert "ended early" in Path("published/README.md").read_text()


def test_a_blocked_architecture_reruns_neither_its_followers_nor_anything_gated():
    def worker(handout):
        answer_handout(handout.prompt)
        if handout.attempt == "architecture@1":
            path = handout.outputs["architecture"]
            path.write_text(path.read_text().replace("It has ", "It has 1", 1))

    status, handed = settle(start("analysis", STANDARD_LIBRARY / "json"), worker)
    checking = ["reconciliation", "verification"]
    assert handed == [
        "boundary",
        *REPORTS,
        *checking,
        "architecture",
        *checking,
        *AFTER_VERIFICATION,
    ]
    assert status.condition == "publishable"


def test_an_edited_source_reruns_each_analysis_job_once_and_keeps_the_old_publication(tmp_path):
    source = copy_of("json", tmp_path)
    settle(run := start("analysis", source))
    before = read_directory("published")
    save_file(source / "extra.py", "try:\n    pass\nexcept:\n    pass\n")
    status, handed = settle(run)
    assert len(handed) == len(set(handed)) and status.publishable
    (kept,) = Path("published.earlier").iterdir()
    assert read_directory(kept) == before != read_directory("published")


def test_analysis_refuses_to_publish_into_its_own_source():
    with pytest.raises(hornwork.DefectsError, match="inside the input"):
        start("analysis", ".")


def test_a_source_is_the_callers_though_the_plan_has_a_folder_of_that_name():
    with pytest.raises(hornwork.DefectsError, match="there is no file"):
        start("review", "contracts")
    save_file(Path("contracts/a.py"), "A = 1\n")
    (handout,) = hornwork.advance(start("review", "contracts")).handouts
    assert handout.inputs["source"] == Path("contracts").absolute()


def test_extract_audits_a_sample_and_publishes_a_table():
    hornwork.start_run("run", "extract")
    _, handed = settle(Path("run"))
    assert handed[8:] == ["audit[INV-101]", "audit[INV-104]", "audit[INV-108]"]
    rows = Path("published/records.csv").read_text().splitlines()
    assert (len(rows), rows[2]) == (9, "INV-102,Birch & Sons,1250.5,GBP,2026-02-14")


def test_translate_publishes_only_after_approval():
    hornwork.start_run("run", "translate")
    status, handed = settle(Path("run"))
    assert (len(handed), {stop.kind for stop in status.stops}) == (2, {"approval"})
    hornwork.judge("run", "translation", outcome="accepted")
    assert not Path("published").exists()
    assert settle(Path("run"))[1] == []
    assert "translations/install.md" in read_directory("published")


def test_survey_pays_only_for_the_modules_that_change(tmp_path):
    source = copy_of("concurrent", tmp_path)
    status, handed = settle(run := start("survey", source))
    assert "review[futures.thread]" in handed and handed[-1] == "summary"
    assert len(handed) == len(list(source.rglob("*.py"))) + 1 and status.publishable

    save_file(source / "futures/added.py", "def f(x=[]):\n    return x\n")
    status, handed = settle(run)
    assert (handed, status.publishable) == (["review[futures.added]", "summary"], True)
    assert "reviews/futures.added.md" in (run / "artifact/summary.md").read_text()

    save_file(source / "notes.txt", "Not a module.\n")
    assert settle(run)[1] == []

    (source / "futures/added.py").unlink()
    status, handed = settle(run)
    assert (handed, status.publishable) == (["summary"], True)


def test_survey_gives_awkward_file_names_their_own_keys(tmp_path):
    names = [
        "A.py",
        "a.py",
        "a.b.py",
        "a/b.py",
        "con.py",
        "café menu.py",
        "-x.py",
        "x" * 120 + ".py",
    ]
    for name in names:
        save_file(tmp_path / "source" / name, "x = 1\n")
    save_file(tmp_path / "source/__init__.py", "")
    status, handed = settle(start("survey", tmp_path / "source"))
    assert (len(handed), status.publishable) == (len(names) + 1, True)


def test_survey_goes_on_without_a_module_that_keeps_failing():
    def worker(handout):
        answer_handout(handout.prompt)
        if handout.key == "tool":
            handout.outputs["review"].write_text(f"Attempt {handout.attempt} is no review.\n")

    status, handed = settle(run := start("survey", STANDARD_LIBRARY / "json"), worker)
    assert (handed.count("summary"), status.condition) == (1, "publishable")
    assert "- review\\[tool\\]" in (run / "artifact/README.md").read_text()


@pytest.mark.parametrize("name", ["review", "survey"])
def test_two_runs_hand_their_workers_the_same_triggering_inputs(name):
    def seen(run):
        found = []

        def worker(handout):
            paths = {
                k: p for k, p in handout.inputs.items() if p and k != "refusal" and p.is_file()
            }
            found.append((handout.parameters, {k: p.read_bytes() for k, p in paths.items()}))
            answer_handout(handout.prompt)

        settle(start(name, STANDARD_LIBRARY / "json", run), worker)
        return found

    assert seen("one") == seen("two")
