"""Messages show an input's path and selection, never its internal address."""

import re

import hornwork
from tests.loader.recording import RecordingRun

TYPE = "{first: {path: first.json}, second: {path: second.md}}"
PLAN = """
roles:
  first:
    instruction: i.md
    checks: [jobs.check]
    inputs:
      source: {file: src, include: ["*.py"], exclude: [tests/]}
      data: {file: data.json, fields: [a, b]}
  second: {instruction: i.md, inputs: {first: {role: first, fields: [a]}}}
"""
CHECK = "def check(candidate, attempt):\n    return []\n"
FILES = {"src/a.py": "", "data.json": '{"a": 1, "b": 1}', "jobs.py": CHECK}


def list_texts(step):
    return [step.text, *(text for child in step.steps for text in list_texts(child))]


def test_why_and_preview_describe_each_kind_of_address(tmp_path):
    run = RecordingRun(tmp_path, TYPE, PLAN, FILES)
    run.advance(lambda handout: '{"a": 1}')
    run.edit("src/a.py", "edited")
    run.edit("data.json", '{"a": 2, "b": 1}')
    run.edit("jobs.py", CHECK + "# Edited.\n")
    texts = [forecast.reason or "" for forecast in hornwork.preview(run.run).jobs]
    for job in ("first", "check-first", "second"):
        texts += list_texts(hornwork.explain(run.run, job, depth=8).proof)
    run.advance(lambda handout: '{"a": 2}')
    for attempt in ("first@2", "check-first@2", "second@2"):
        texts += list_texts(hornwork.explain(run.run, attempt, depth=8).proof)
    text = "\n".join(texts)
    assert not re.findall(r'.*(?://|\[").*', text)
    assert "src (include *.py; exclude tests/)" in text
    assert "data.json (fields a, b)" in text
    assert "jobs.py (with its imports)" in text
    assert "first (fields a)" in text
