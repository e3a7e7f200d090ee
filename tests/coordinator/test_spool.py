"""An answer survives a kill from the moment that it arrives."""

import json
import subprocess
import sys

import pytest

from hornwork.coordinator.spool import AnswerSpool
from hornwork.model.calls import CallResult
from hornwork.model.results import Usage
from tests.support.plan_builders import make_roster_plan

ANSWER = CallResult({"out": b"\xff\n"}, usage=Usage(1, 2), model="m")
KILLED_DRIVE = """
import os, sys, hornwork

async def answer(handout):
    if handout.key == "c":
        os._exit(9)
    return f"paid for {handout.key}"

hornwork.drive(sys.argv[1], worker=answer, jobs=3)
"""


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "drive").mkdir()
    return tmp_path / "drive"


def load_answers(directory, *open_attempts):
    spool = AnswerSpool(str(directory.parent))
    spool.load(open_attempts)
    return spool.inherited


def test_a_kill_repeats_no_call_that_was_answered_just_before_it(make_run):
    run = make_run(make_roster_plan(*"abc"))
    run.start()
    assert subprocess.run([sys.executable, "-c", KILLED_DRIVE, run.run]).returncode == 9
    result = run.drive()
    assert run.calls == ["review[c]@1"]
    assert (result.artifact / "review/b.md").read_text() == "paid for b"
    assert not list(run.run.glob("drive/*.json"))


def test_a_segment_is_removed_when_all_its_answers_are_recorded(directory):
    spool = AnswerSpool(str(directory.parent))
    spool.write("a@1", ANSWER)
    spool.write("b@1", CallResult({"out": b"x" * (2 << 20)}))
    spool.write("c@1", ANSWER)
    spool.release("b@1")
    assert sorted(path.name for path in directory.iterdir()) == ["a@1.json", "c@1.json"]
    spool.release("a@1")
    spool.close()
    assert [path.name for path in directory.iterdir()] == ["c@1.json"]
    assert load_answers(directory, "a@1", "c@1") == {"c@1": ANSWER}
    assert load_answers(directory) == {}
    assert not list(directory.iterdir())


def test_an_incomplete_line_hides_no_later_answer(directory):
    (directory / "a@1.json").write_text('\n{"outputs": {"out": "cut')
    spool = AnswerSpool(str(directory.parent))
    spool.write("a@1", ANSWER)
    spool.close()
    assert load_answers(directory, "a@1") == {"a@1": ANSWER}


def test_an_answer_that_release_0_2_left_is_read(directory):
    (directory / "a@1.json").write_text(json.dumps({"outputs": {"out": "x"}, "usage": None}))
    assert load_answers(directory, "a@1") == {"a@1": CallResult({"out": b"x"})}
