"""The prompt, the two published input formats, and the rest of the Python API."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

import hornwork
from tests.support.harness import AdvanceSummary, RunHarness, compute_version, save_file
from tests.support.plan_builders import (
    VERIFIES,
    make_attempt_input,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_model_job,
    make_optional,
    make_role_input,
    make_self_accepting_job,
    make_verified_plan,
)


def test_37_a_prompt_names_the_instruction_and_then_every_value(tmp_path):
    paths = "{run} {run-id} {artifact} {workspace} {param:topic} {other}"
    writer = make_model_job(
        "report",
        outputs=["text", "notes"],
        parameters={"places": paths},
        brief=make_role_input("brief"),
        extra=make_optional(make_file_input("absent.md")),
    )
    jobs = make_checked_plan(
        writer=writer, brief=make_self_accepting_job("brief", it=make_file_input("instruction.md"))
    )
    harness = RunHarness(tmp_path, jobs, parameters={"topic": "{run} bees"})
    harness.advance()
    assert harness.submit_outputs(writer="bad A") == AdvanceSummary(
        ran="check", handed_out="writer"
    )
    handout, run, instruction = (
        harness.handouts["writer"],
        harness.run,
        harness.library / "instruction.md",
    )
    assert handout.prompt.read_text().split("\n\n")[0].split("\n") == [
        f"Follow {instruction} with:",
        "job = writer",
        f"places = {run} {harness.status.run_id} {run / 'artifact'} {handout.workspace} "
        "{run} bees {other}",
        f"instruction = {instruction}",
        f"brief = {handout.inputs['brief']}",
        "extra = absent",
        f"refusal = {handout.inputs['refusal']}",
        f"output.text = {handout.outputs['text']}",
        f"output.notes = {handout.outputs['notes']}",
        f"problem = {handout.problem}",
        f"workspace = {handout.workspace}",
        f"previous.text = {handout.previous['text']}",
    ]
    assert handout.inputs["brief"].is_relative_to(run / "handouts")
    assert harness.members == {"brief": harness.read_handout_input("writer", "brief")}


def test_37_reading_batches_hold_every_byte_once_and_at_most_24_kib_each(tmp_path):
    files = {f"small{n}.md": f"{n}\n" * 5000 for n in range(3)}
    files["exact.md"] = "x" * 24 * 1024
    files["large.md"] = "".join(f"Liné {n} {'.' * (n % 90)}\n" for n in range(2000)) + "No newline"
    reader = make_model_job(**{name.removesuffix(".md"): make_file_input(name) for name in files})
    harness = RunHarness(tmp_path, make_checked_plan(reader=reader), files=files)
    assert harness.advance() == AdvanceSummary(handed_out="writer reader")
    read = dict.fromkeys([*files, "instruction.md"], b"")
    for batch in re.split(r"Batch \d+:", harness.handouts["reader"].prompt.read_text())[1:]:
        size = 0
        for path, first, last in re.findall(r"^- (.+?)(?: \(lines (\d+)-(\d+)\))?$", batch, re.M):
            lines = Path(path).read_bytes().splitlines(keepends=True)
            piece = b"".join(lines[int(first) - 1 : int(last)] if first else lines)
            read[Path(path).name] += piece
            size += len(piece)
        assert 0 < size <= 24 * 1024
    assert read == {name: (harness.library / name).read_bytes() for name in read}


def test_38_current_outputs_answers_only_while_the_completion_is_current(tmp_path):
    harness = RunHarness(
        tmp_path, make_checked_plan(writer=make_model_job("report", outputs=["text", "notes"]))
    )
    assert harness.output("writer") is None
    harness.advance()
    assert harness.advance(harness.write("writer", "A", notes="N")) == AdvanceSummary(ran="check")
    assert hornwork.current_outputs(harness.run, "writer") == {"text": b"A", "notes": b"N"}
    assert hornwork.current_outputs(harness.run, "check") == {}
    harness.refuse("report")
    assert harness.output("writer") is None
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.output("writer") is None
    harness.submit_outputs(writer="B")
    assert harness.output("writer") == "B"
    with pytest.raises(hornwork.InputError, match="Did you mean writer"):
        harness.output("writter")


def test_38_run_lock_keeps_others_out_and_lets_its_holder_in(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    with ThreadPoolExecutor(1) as other:
        with hornwork.run_lock(harness.run), hornwork.run_lock(harness.run):
            assert harness.advance() == AdvanceSummary(handed_out="writer")
            with pytest.raises(hornwork.BusyError):
                other.submit(harness.advance, wait=0).result()
        assert other.submit(harness.advance, wait=0).result() == AdvanceSummary()


def test_38_a_second_start_raises_file_exists_error(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    with pytest.raises(FileExistsError):
        hornwork.start_run(harness.run, harness.library / "plan.yaml")
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check")


def describe_context(attempt):
    names = ("layout", "relations", "type_text", "type_spec", "parameters")
    seen = {name: getattr(attempt, name) for name in names}
    seen["files"] = {path: data.decode() for path, data in attempt.read_files().items()}
    return {"text": json.dumps(seen | {"metadata": attempt.read("run").decode()}).encode()}


def test_38_a_code_attempt_sees_its_library_files_and_the_fixed_type(tmp_path):
    save_file(tmp_path / "outside.md", "Not under the library.")
    reads = {
        "outside": make_file_input(str(tmp_path / "outside.md")),
        "none": make_optional(make_file_input("absent.md")),
    }
    looker = make_code_job(describe_context, run={"metadata": True}, **reads) | {
        "criteria": ["house"]
    }
    jobs = make_verified_plan(look=looker) | {"criteria": {"house": {"style": "rules/style.md"}}}
    jobs["parameters"] = ["topic"]
    harness = RunHarness(
        tmp_path, jobs, files={"rules/style.md": "Plain."}, parameters={"topic": "007"}
    )
    type_text = (harness.library / "type.yaml").read_text()
    harness.edit("type.yaml", "roles: {}")
    assert harness.advance() == AdvanceSummary(ran="look", handed_out="writer")
    seen = json.loads(harness.output("look"))
    metadata = seen.pop("metadata")
    assert seen == {
        "layout": {"report": "report.md", "verification": "verification.md"},
        "relations": [VERIFIES],
        "type_text": type_text,
        "type_spec": "type.yaml",
        "parameters": {"topic": "007"},
        "files": {"rules/style.md": "Plain."},
    }
    assert metadata == encode_canonical_json(json.loads(metadata))
    values = sorted(map(encode_canonical_json, json.loads(metadata).values()))
    assert values == sorted(
        map(encode_canonical_json, [harness.status.run_id, "plan", {"topic": "007"}])
    )


def encode_canonical_json(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def test_38_a_refusal_is_front_matter_and_then_the_findings(tmp_path):
    harness = RunHarness(tmp_path, make_verified_plan())
    harness.advance()
    harness.submit_outputs(writer="A")
    assert harness.submit_outputs(verifier="refuse report\n---\nscope: []\n") == AdvanceSummary(
        "apply", "writer"
    )
    before, fields, body = harness.read_handout_input("writer", "refusal").split("---\n", 2)
    assert (before, body) == ("", "refuse report\n---\nscope: []\n")
    expected = {"refusal": "apply@1.1", "version": compute_version("A"), "scope": [VERIFIES]}
    assert yaml.safe_load(fields) == expected


def test_38_an_attempt_record_is_canonical_json_of_the_published_fields(tmp_path):
    readers = {
        f"of_{job}": make_code_job("echo", it=make_attempt_input(job))
        for job in ("writer", "check")
    }
    harness = RunHarness(tmp_path, make_checked_plan(**readers))
    harness.advance()
    harness.submit_outputs(writer="bad A")
    result = replace(harness.write("writer", "B"), model="small", effort="low")
    assert harness.advance(result) == AdvanceSummary(ran="check of_writer of_check")
    assert harness.output("of_writer") == encode_canonical_json(
        {"id": "writer@2", "job": "writer", "kind": "model", "model": "small", "effort": "low"}
        | {
            "outputs": {"text": compute_version("B")},
            "previous_outputs": {"text": compute_version("bad A")},
        }
    )
    expected = {"id": "check@2", "job": "check", "kind": "code", "outputs": {}}
    assert harness.output("of_check") == encode_canonical_json(expected)


def return_effect_key(attempt):
    return {"text": attempt.effect_key.encode()}


def test_38_going_from_a_to_b_and_back_gives_three_effect_keys(tmp_path):
    jobs = make_checked_plan(send=make_code_job(return_effect_key, it=make_file_input("it.md")))
    harness, keys = RunHarness(tmp_path, jobs, files={"it.md": ""}), set()
    for text in "ABA":
        harness.edit("it.md", text)
        assert harness.advance().ran == "send"
        keys.add(harness.output("send"))
    assert len(keys) == 3
