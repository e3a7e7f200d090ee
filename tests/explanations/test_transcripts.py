"""Pins what `why` says at each step of each scenario. `make snapshots` writes them again."""

import importlib
import inspect
import os
import pkgutil
import re
from pathlib import Path

import pytest

import hornwork
from hornwork.cli.why import iter_explanation_lines
from tests import scenarios
from tests.support.harness import RunHarness

SNAPSHOTS = Path(__file__).with_name("transcripts")


def collect_scenarios():
    for module in pkgutil.iter_modules(scenarios.__path__, "tests.scenarios."):
        for name, test in vars(importlib.import_module(module.name)).items():
            if re.match(r"test_\d", name) and list(inspect.signature(test).parameters) == [
                "tmp_path"
            ]:
                yield pytest.param(test, id=name.removeprefix("test_"))


def record_transcript(test, directory, monkeypatch):
    """Record the explanation of the run and of each job, at each step at which it changes."""
    lines, previous_texts = [], {}

    def record_step(harness, command):
        lines.append(f"\n$ {command}")
        full_text = "\n".join(
            iter_explanation_lines("RUN", None, explanation := hornwork.explain(harness.run))
        )
        texts = {None: explanation.summary if explanation.state == "running" else full_text}
        for job in harness.states:
            explanation = hornwork.explain(harness.run, job)
            needs_proof = explanation.state in ("runnable", "waiting", "exhausted", "skipped")
            full_text = "\n".join(iter_explanation_lines("RUN", job, explanation))
            texts[job] = full_text if needs_proof else explanation.summary
        lines.extend(text for name, text in texts.items() if previous_texts.get(name) != text)
        previous_texts.update(texts)

    monkeypatch.setattr(RunHarness, "after_step", record_step)
    test(directory)
    return normalize_transcript("\n".join(lines).replace(str(directory), "...").lstrip() + "\n")


def normalize_transcript(text):
    """Remove line numbers and rename digests, which vary with rule edits and machines."""
    # This reason holds an absolute path, so where it is truncated depends on the path's length.
    text = re.sub(r"(?m)(changed during the attempt): .*?(?=  \[|$)", r"\1: ...", text)
    text = re.sub(r"(\.dl):\d+", r"\1", text)
    names = {}
    return re.sub(r"\b[0-9a-f]{12}\b", lambda m: names.setdefault(m[0], f"v{len(names) + 1}"), text)


@pytest.mark.parametrize("test", list(collect_scenarios()))
def test_transcript(test, request, tmp_path, monkeypatch):
    transcript = record_transcript(test, tmp_path, monkeypatch)
    snapshot = SNAPSHOTS / f"{request.node.callspec.id}.txt"
    if os.environ.get("WRITE_SNAPSHOTS") and transcript.strip():
        snapshot.write_text(transcript)
    # A scenario that is refused at the start has no steps.
    assert transcript == (snapshot.read_text() if snapshot.exists() else "\n")
