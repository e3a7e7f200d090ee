"""`validate`, `schema` and `init`, as processes."""

import shlex
from pathlib import Path

import jsonschema
import pytest
import yaml

from hornwork.loader.artifact_type import ROLE_KEYS
from hornwork.loader.contracts import CONTRACT_KEYS
from hornwork.loader.plan import PLAN_KEYS, load_plan
from hornwork.loader.schemas import build_schemas
from hornwork.loader.shipped import list_shipped_plans
from hornwork.loader.short_form import ENTRY_KEYS
from tests.loader.sample_library import FILES, write_library
from tests.support.harness import read_directory, save_file
from tests.support.processes import run_command, run_json_command


def test_validate_lists_the_jobs_and_writes_nothing(tmp_path):
    write_library(tmp_path)
    report = run_json_command("validate", ".", cwd=tmp_path)
    assert (
        " ".join(report["jobs"])
        == "brief check-brief report check-report verification apply-verification publish"
    )
    assert report["warnings"] == []
    assert read_directory(tmp_path).keys() == FILES.keys()


def test_validate_gives_a_diagnostic_its_file_and_line(tmp_path):
    plan = write_library(tmp_path, "plan.yaml", "reads: [brief]", "reads: [breif]")
    process = run_command("validate", plan)
    assert (process.returncode, process.stdout) == (2, "")
    assert process.stderr.startswith(f"{plan}:21: ")


def test_validate_names_a_relation_that_no_job_could_cover(tmp_path):
    plan = write_library(
        tmp_path, "type.yaml", "brief.md", "brief.md\n    relations: {plans: [report]}"
    )
    assert run_json_command("validate", plan)["uncoverable_relations"] == ["brief:plans:report"]
    assert (
        "Give a check of brief an input that reads report" in run_command("validate", plan).stdout
    )


def test_validate_needs_no_parameter_and_says_which_a_run_will():
    last = run_command("validate", "analysis").stdout.splitlines()[-1]
    assert last == "Next: hornwork start run --plan analysis --param source=VALUE"


def test_the_expansion_can_be_saved_in_place_of_the_plan(tmp_path):
    plan = write_library(tmp_path)
    short = load_plan(plan, {})
    save_file(plan, run_command("validate", plan, "--expand").stdout)
    assert "roles" not in yaml.safe_load(plan.read_text())
    assert load_plan(plan, {}).jobs == short.jobs


@pytest.mark.parametrize("kind", ["plan", "type", "contract"])
def test_a_schema_passes_every_shipped_file_and_no_misspelt_key(kind):
    schema = run_json_command("schema", kind)
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    pattern = "*/contracts/*.yaml" if kind == "contract" else f"*/{kind}.yaml"
    texts = [
        path.read_text() for path in Path(list_shipped_plans()["review"]).parents[1].glob(pattern)
    ]
    assert len(texts) >= 4
    for text in [*texts, FILES[f"{kind}.yaml"]]:
        validator.validate(yaml.safe_load(text))
    key = {"plan": "max-attempts", "type": "relations", "contract": "links"}[kind]
    assert not validator.is_valid(yaml.safe_load(FILES[f"{kind}.yaml"].replace(key, key[:-1])))


def test_the_schemas_have_the_keys_that_the_loader_has():
    plan, kind, contract = (each["properties"] for each in build_schemas().values())
    assert (set(plan), set(contract)) == (set(PLAN_KEYS), set(CONTRACT_KEYS))
    assert set(plan["roles"]["additionalProperties"]["properties"]) == set(ENTRY_KEYS)
    assert set(kind["roles"]["additionalProperties"]["properties"]) == set(ROLE_KEYS)


def test_an_unknown_schema_is_named():
    assert "Did you mean type?" in run_json_command("schema", "types", exits=2)["error"]


@pytest.mark.parametrize("directory", ["my plan", "-plan"])
def test_the_last_line_of_init_publishes(tmp_path, directory):
    last = run_command("init", "--", directory, cwd=tmp_path).stdout.splitlines()[-1]
    run_json_command(*shlex.split(last.removeprefix("Next: hornwork ")), cwd=tmp_path)
    published = sorted(read_directory(tmp_path / "published"))
    assert published == ["manifest.json", "summary.md", "verification.md"]


@pytest.mark.parametrize("name", list_shipped_plans())
def test_init_copies_a_shipped_plan_whole(tmp_path, name):
    run_json_command("init", tmp_path, "--from", name)
    shipped = read_directory(Path(list_shipped_plans()[name]).parent)
    assert read_directory(tmp_path) == {k: v for k, v in shipped.items() if "__pycache__" not in k}


def test_init_copies_only_what_a_plan_of_the_user_reads(tmp_path):
    plan = write_library(tmp_path / "mine")
    save_file(tmp_path / "mine/diary.md", "Private.")
    run_json_command("init", tmp_path / "copy", "--from", plan)
    assert read_directory(tmp_path / "copy").keys() == FILES.keys()


@pytest.mark.parametrize("name", ["type.yaml", "instructions"])
def test_init_overwrites_nothing(tmp_path, name):
    save_file(tmp_path / name, "Mine.")
    assert f"{name} already exists" in run_json_command("init", tmp_path, exits=2)["error"]
    assert read_directory(tmp_path) == {name: b"Mine."}


def test_an_unknown_plan_lists_the_shipped_plans(tmp_path):
    error = run_json_command("init", tmp_path / "new", "--from", "analyse", exits=2)["error"]
    assert "analysis, extract, review, starter" in error
    assert not (tmp_path / "new").exists()
