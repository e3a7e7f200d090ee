"""The shipped plans under drive, on real source, with the stand-in worker."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import hornwork
from tests.coordinator.drive_harness import STANDIN
from tests.support.harness import compute_version, read_directory
from tests.support.processes import HORNWORK, run_json_command

ROOT = Path(__file__).parents[2]
PACKAGE = Path(json.__path__[0])
ANALYSIS = ["drive", "run", "--plan", "analysis", "--param", f"source={PACKAGE}", "--jobs", "2"]


def read_published_members(directory):
    """Return the members in a manifest, after checking it against the published files."""
    files = read_directory(directory)
    members = json.loads(files.pop("manifest.json"))["members"]
    listed = {member["path"]: member["sha256"] for member in members.values()}
    assert listed == {path: compute_version(data) for path, data in files.items()}
    return members


def test_the_analysis_plan_publishes(tmp_path):
    result = run_json_command(*ANALYSIS, "--worker", STANDIN, "--model", "stand-in", cwd=tmp_path)
    assert result["published"] == [str(tmp_path / "published")]
    members = read_published_members(tmp_path / "published")
    assert len(members) == 11
    assert members["synthesis"]["model"] == "stand-in"


def test_the_analysis_plan_publishes_though_drive_is_killed_again_and_again(tmp_path):
    argv = [*HORNWORK, *ANALYSIS, "--worker", STANDIN]
    kill_count = 0
    for event_kind in (b"started", b"completed", b"ran", b"started") * 2:
        with subprocess.Popen(argv, cwd=tmp_path, stdout=subprocess.PIPE) as process:
            if any(line.startswith(event_kind) for line in process.stdout):
                process.kill()
        kill_count += process.returncode == -9
    assert kill_count >= 4
    run_json_command(*ANALYSIS, "--worker", STANDIN, cwd=tmp_path)
    assert len(read_published_members(tmp_path / "published")) == 11
    assert hornwork.inspect(tmp_path / "run").condition == "publishable"
    # No attempt was given to a second worker.
    assert not list(tmp_path.glob("run/drive/*/2.err"))


def test_a_survey_pays_only_for_a_new_module_and_a_second_run_for_nothing(tmp_path):
    source = shutil.copytree(PACKAGE, tmp_path / "package")
    survey = ["--plan", "survey", "--param", f"source={source}", "--worker", STANDIN]
    run_json_command("drive", "first", *survey, cwd=tmp_path)
    shutil.copy(shlex.__file__, source)
    grown = run_json_command("drive", "first", *survey, cwd=tmp_path)
    assert grown["launched"] == ["review[shlex]@1", "summary@2"]
    second = run_json_command("drive", "second", *survey, "--reuse-from", "first", cwd=tmp_path)
    assert (second["launched"], second["publishable"]) == ([], True)
    first, second = (read_directory(tmp_path / run / "artifact") for run in ("first", "second"))
    assert first.keys() == second.keys() and first["summary.md"] == second["summary.md"]


def test_the_demo_shows_a_correction_and_works_twice(tmp_path):
    settings = [f"BIN={Path(sys.executable).parent}", f"DEMO={tmp_path}"]
    for _ in range(2):
        output = subprocess.run(
            ["make", "--old-file=.venv", "demo", *settings],
            cwd=ROOT,
            capture_output=True,
            text=True,
            check=True,
        ).stdout
        assert "to answer a refusal" in output
        assert f"The artifact is in {tmp_path}/run/artifact" in output
