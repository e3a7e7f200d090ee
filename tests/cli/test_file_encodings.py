"""Plans, types, results files and workers' documents, in the forms in which people save them."""

import json

import pytest

import hornwork
from tests.support.harness import HANDLERS, AdvanceSummary, RunHarness, read_directory, save_file
from tests.support.plan_builders import (
    add_disposition,
    make_attempt_input,
    make_checked_plan,
    make_code_job,
    make_model_job,
    make_output_input,
    make_roster_plan,
)
from tests.support.processes import run_json_command

FORMS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom-crlf-blank-lines": lambda text: f"\n{text}\n\n".replace("\n", "\r\n").encode("utf-8-sig"),
}
each_form = pytest.mark.parametrize("saved", FORMS.values(), ids=FORMS)
RESULTS = [
    {"attempt": "writer@1", "outcome": "completed", "model": "modèle", "effort": "high"},
    {"attempt": "other@1", "outcome": "failed", "reason": "Délai dépassé", "model": None},
]


PLAN = """\
type: mon modèle.yaml
jobs:
  note:
    kind: code
    role: note
    handler: jobs.join
    outputs: [text]
    parameters:
      accepts-itself: yes
    inputs:
      it:
        file: mes données/été.md
"""
TYPE = "roles:\n  note:\n    path: notes d'été/à lire.md\n"


def write_library(directory, saved):
    save_file(directory / "mon plan.yaml", saved(PLAN))
    save_file(directory / "mon modèle.yaml", saved(TYPE))
    save_file(directory / "mes données" / "été.md", "Déjà")
    save_file(directory / "jobs.py", HANDLERS.read_bytes())
    return directory / "mon plan.yaml"


@each_form
def test_a_plan_and_a_type_give_the_clean_result(tmp_path, saved):
    run = tmp_path / "mon essai"
    hornwork.start_run(run, write_library(tmp_path / "bibliothèque", saved))
    assert hornwork.advance(run).publishable
    assert read_directory(run / "artifact") == {"notes d'été/à lire.md": "Déjà".encode()}
    assert hornwork.inspect(run).edited == []


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_a_plan_that_is_not_utf_8_is_refused_as_that(tmp_path, encoding):
    plan = write_library(tmp_path, lambda text: text.encode(encoding))
    with pytest.raises(hornwork.InputError, match=r"mon plan.yaml:1: .* Save it as UTF-8"):
        hornwork.start_run(tmp_path / "run", plan)


def make_run_with_two_open_attempts(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_checked_plan(
            other=make_model_job(), who=make_code_job("echo", it=make_attempt_input("writer"))
        ),
    )
    harness.advance()
    harness.write("writer", "A")
    return harness


def assert_closed_as_given(harness, result):
    assert [item["reason"] for item in result["stops"]] == ["Délai dépassé"]
    assert harness.advance() == AdvanceSummary(ran="check who", handed_out="other")
    worker = json.loads(harness.output("who"))
    assert (worker["model"], worker["effort"]) == ("modèle", "high")


@pytest.mark.parametrize(
    "saved", [*FORMS.values(), lambda text: text.encode("utf-16")], ids=[*FORMS, "utf-16"]
)
@pytest.mark.parametrize("path", ["mes résultats.json", "-"])
def test_a_results_file_gives_the_clean_result(tmp_path, saved, path):
    harness, content = (
        make_run_with_two_open_attempts(tmp_path),
        saved(json.dumps(RESULTS, indent=1, ensure_ascii=False)),
    )
    save_file(tmp_path / "mes résultats.json", content)
    result = run_json_command(
        "advance", "run", "--results", path, stdin=content, cwd=tmp_path, exits=3
    )
    assert_closed_as_given(harness, result)


def test_options_give_the_same_results_as_a_file(tmp_path):
    harness = make_run_with_two_open_attempts(tmp_path)
    arguments = ["--completed", "writer@1", "--failed", "other@1=Délai dépassé"]
    arguments += ["--model", "modèle", "--effort", "high"]
    assert_closed_as_given(harness, run_json_command("advance", harness.run, *arguments, exits=3))


def make_disposition_run(tmp_path):
    jobs = add_disposition(make_checked_plan(), "report")
    jobs["jobs"] |= {
        "brief": make_model_job("brief"),
        "accept": make_code_job(accept, outputs=None, it=make_output_input("brief")),
    }
    harness = RunHarness(tmp_path, jobs)
    assert harness.advance(hold=["writer"]) == AdvanceSummary(handed_out="brief")
    return harness


def accept(attempt):
    attempt.judge("it", outcome="accepted")


@each_form
def test_a_workers_front_matter_is_read_and_its_bytes_are_kept(tmp_path, saved):
    harness, content = (
        make_disposition_run(tmp_path),
        saved("---\ndisposition: blocked\n---\nDésolé.\n"),
    )
    assert harness.submit_outputs(brief=content) == AdvanceSummary(ran="accept")
    assert (harness.states["writer"], harness.condition) == ("skipped", "publishable")
    assert (harness.run / "artifact" / "brief.md").read_bytes() == content


@pytest.mark.parametrize(
    "text",
    ["---\ndisposition: compelte\n---\n", "disposition: blocked\n", "---\nx: [\n---\n", b"\xff"],
)
def test_a_misspelt_or_missing_disposition_is_never_installed(tmp_path, text):
    harness = make_disposition_run(tmp_path)
    assert harness.submit_outputs(brief=text) == AdvanceSummary(ran="accept", stopped="accept")
    assert "disposition" in harness.reason
    assert "complete, blocked" in harness.reason
    assert harness.members == {}


@each_form
def test_a_workers_roster_is_read(tmp_path, saved):
    harness = RunHarness(
        tmp_path,
        make_roster_plan(
            list=make_model_job("roster"),
            accept=make_code_job(accept, outputs=None, it=make_output_input("list")),
        ),
    )
    harness.advance()
    assert harness.submit_outputs(list=saved("items:\n  - key: café\n")) == AdvanceSummary(
        "accept", "review[café]"
    )


@each_form
def test_a_workers_problem_file_is_read(tmp_path, saved):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.advance(harness.write("writer", problem=saved("Pas de données.\n")))
    assert harness.reason.strip() == "Pas de données."


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_a_problem_file_that_is_not_utf_8_loses_no_byte(tmp_path, encoding):
    harness, content = RunHarness(tmp_path, make_checked_plan()), "Pas de données.".encode(encoding)
    harness.advance()
    harness.advance(harness.write("writer", problem=content))
    assert harness.reason.encode().decode("unicode_escape").encode("latin-1") == content


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_front_matter_that_is_not_utf_8_is_refused_as_that(tmp_path, encoding):
    harness, text = (
        make_disposition_run(tmp_path),
        "---\ndisposition: blocked\ntitle: Désolé\n---\n",
    )
    assert harness.submit_outputs(brief=text.encode(encoding)) == AdvanceSummary(
        ran="accept", stopped="accept"
    )
    assert "UTF-8" in harness.reason
