"""Bad input exits 2 with a message that names the cause, and changes nothing."""

import pytest

from hornwork.datalog import memo_cache
from tests.support.harness import RunHarness, read_directory, save_file, write_library
from tests.support.plan_builders import (
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_model_job,
    make_verified_plan,
)
from tests.support.processes import run_command, run_json_command

INVALID_COMMANDS = [
    ("advance --completed verifier@1 --completed writter@1", "writter@1"),
    ("advance --completed verifier", "verifier@1"),
    ("advance --completed verifier@1 --hold writter", "writer"),
    ("advance --completed verifier@1 --max-open -1", "--max-open"),
    ("advance --completed verifier@1 --library nowhere", "nowhere"),
    ("advance --results nowhere.json", "nowhere.json"),
    ("advance --results .", "."),
    ("advance --complete verifier@1", "--completed"),
    ("status --wait soon", "soon"),
    ("judge report", "--accept"),
    ("judge report --accept --refuse", "--accept"),
    ("judge reprot --accept", "report"),
    ("judge verification --accept", "verifier"),
    ("judge report --accept --scope report:likes:tea", "verification:verifies:report"),
    ("judge report --accept --scope verification:verifies:report", "verification"),
    ("judge report --accept --override check@9.1", "check@9.1"),
    ("judge report --accept --override check@1.1", "check@1.1"),
    ("judge report --accept --version 0123456789", "0123456789"),
    ("waive writer", "--reason"),
    ("waive writter --reason x", "writer"),
    ("waive verifier --reason x", "verifier@1"),
    ("cancel writer", "template"),
]


@pytest.fixture(scope="module")
def harness(tmp_path_factory):
    """The verifier has written its verdict. No test may change this run."""
    harness = RunHarness(tmp_path_factory.mktemp("unchanged"), make_verified_plan())
    harness.advance()
    harness.submit_outputs(writer="A")
    harness.write("verifier", "fine")
    return harness


def run_rejected_command(harness, name, *arguments, **options):
    """The message, having checked that the run is as it was, its cache aside."""
    before = read_directory(harness.run) | {memo_cache.CACHE_FILE: None}
    error = run_json_command(
        name, harness.run, *arguments, exits=2, cwd=harness.run.parent, **options
    )["error"]
    assert read_directory(harness.run) | {memo_cache.CACHE_FILE: None} == before
    return error


@pytest.mark.parametrize(("arguments", "expected_text"), INVALID_COMMANDS)
def test_a_wrong_command_names_the_cause(harness, arguments, expected_text):
    assert expected_text in run_rejected_command(harness, *arguments.split())


VALID_RESULT = '{"attempt": "verifier@1"}'


@pytest.mark.parametrize(
    ("text", "expected_text"),
    [
        (f"[{VALID_RESULT},\n{{]", ":2:"),
        ('"verifier@1"', "list"),
        (f"[{VALID_RESULT}, 7]", "2"),
        (f'[{VALID_RESULT}, {{"outcome": "failed"}}]', "attempt"),
        ('[{"attempt": "verifier@1", "outcom": "failed"}]', "outcome"),
        ('[{"attempt": "verifier@1", "outcome": "done"}]', "completed"),
        ('[{"attempt": "verifier@1", "outcome": "failed", "outcome": "completed"}]', "outcome"),
        ('[{"attempt": ["verifier@1"]}]', "attempt"),
        ('[{"attempt": "verifier@1", "model": {}}]', "model"),
        pytest.param("[" * 100_000, "results.json", id="nested"),
        (b'[{"attempt": "verifier@1", "reason": "caf\xe9"}]', ":1: the file is not UTF-8"),
        ('[{"attempt": "verifier@1", "outcome": null}]', "outcome"),
    ],
)
def test_a_wrong_results_file_is_named_with_the_cause(harness, text, expected_text):
    save_file(harness.run.parent / "results.json", text)
    error = run_rejected_command(harness, "advance", "--results", "results.json")
    assert "results.json" in error
    assert expected_text in error


def test_starting_over_a_run_is_refused(harness):
    assert "run" in run_rejected_command(harness, "start", "--plan", harness.library / "plan.yaml")


@pytest.mark.parametrize("name", ["advance", "status", "verify"])
def test_a_place_that_holds_no_run_is_refused_and_left_alone(tmp_path, name):
    save_file(tmp_path / "folder" / "artifact" / "mine.md", "mine")
    for path in ("nowhere", "folder", "folder/artifact/mine.md"):
        process = run_command(name, tmp_path / path)
        assert (process.returncode, process.stdout) == (2, "")
        assert str(tmp_path / path) in process.stderr
    assert read_directory(tmp_path) == {"folder/artifact/mine.md": b"mine"}
    assert not (tmp_path / "nowhere").exists()


def test_start_reports_every_defect_at_once_and_leaves_no_run(tmp_path):
    jobs = make_checked_plan(
        writer=make_model_job(
            "report", it=make_file_input("absent.md"), parameters={"topic": "{param:topic}"}
        ),
        odd=make_code_job("missing_handler"),
    )
    jobs["roles"] = {"unfilled": {"path": "unfilled.md"}}
    plan = write_library(tmp_path / "library", **jobs)
    arguments = ("start", tmp_path / "run", "--plan", plan, "--param", "unused=1")
    defects = run_json_command(*arguments, exits=2)["defects"]
    for word in ("absent.md", "topic", "missing_handler", "unfilled", "unused"):
        (defect,) = (item for item in defects if word in item["message"].split(". ")[0])
        with open(defect["file"]) as lines:
            line = list(lines)[defect["line"] - 1]
        assert {"absent.md": '"it"', "unused": "{"}.get(word, word) in line
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("path", ["plan.yaml", "plan.yaml/run"])
def test_start_refuses_a_place_where_a_file_stands(tmp_path, path):
    plan = write_library(tmp_path, **make_checked_plan())
    before = read_directory(tmp_path)
    assert (
        "plan.yaml" in run_json_command("start", tmp_path / path, "--plan", plan, exits=2)["error"]
    )
    assert read_directory(tmp_path) == before
