"""The agent presets, on output abridged from Claude Code 2.1.361 and Codex 0.182.0."""

import json
import os
import shlex

import pytest

from hornwork import InputError, Usage
from hornwork.model.calls import Fault
from hornwork.workers.command import CommandWorker
from tests.workers.calls import call_worker

CLAUDE_RESULT = {
    "type": "result",
    "subtype": "success",
    "is_error": False,
    "total_cost_usd": 0.5,
    "usage": {
        "input_tokens": 400,
        "cache_creation_input_tokens": 28,
        "cache_read_input_tokens": 120,
        "output_tokens": 80,
    },
    "modelUsage": {"claude-haiku-4-5": {}},
}
CODEX_WARNING = {"type": "item.completed", "item": {"type": "error", "severity": "warning"}}
CODEX_RESULT = {
    "type": "turn.completed",
    "usage": {"input_tokens": 1000, "cached_input_tokens": 0, "output_tokens": 100},
}


@pytest.fixture
def call_agent(handout, tmp_path, monkeypatch):
    """Call a preset whose program writes the output, prints `documents` and exits 0."""

    def call_agent(agent, *documents, **options):
        stdout = "\n".join(["Not JSON.", *map(json.dumps, documents)])
        program = tmp_path / agent
        program.write_text(
            f'#!/bin/sh\nprintf "%s\\n" "$@" > {handout.outputs["text"]}\n'
            f"printf %s {shlex.quote(stdout)}\n"
        )
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.defpath}")
        return call_worker(CommandWorker.from_preset(agent, **options), handout)

    return call_agent


def test_claude_reports_tokens_and_cost(call_agent, handout):
    result = call_agent("claude", CLAUDE_RESULT)
    assert (result.fault, result.usage) == (None, Usage(548, 80, 120, 0.5))
    argv = handout.outputs["text"].read_text().splitlines()
    assert str(handout.prompt) in argv[1] and "--model" not in argv


def test_codex_reports_tokens_which_are_priced_by_its_model(call_agent, handout):
    result = call_agent("codex", CODEX_WARNING, CODEX_RESULT, model="gpt-4o", effort="low")
    assert (result.fault, result.usage) == (None, Usage(1000, 100, 0, pytest.approx(0.0035)))
    assert "--model\ngpt-4o\n--config\nmodel_reasoning_effort=low\n" in (
        handout.outputs["text"].read_text()
    )


@pytest.mark.parametrize(
    ("status", "fault"),
    [(429, Fault.RATE_LIMIT), (401, Fault.CONFIGURATION), (None, Fault.TRANSIENT)],
)
def test_an_error_that_comes_with_exit_0_is_no_answer(call_agent, status, fault):
    error = {"is_error": True, "api_error_status": status, "result": "API Error"}
    result = call_agent("claude", CLAUDE_RESULT | error)
    assert (result.fault, result.usage.cost_usd) == (fault, 0.5)
    assert result.error.startswith("The agent reported an error: API Error\n")
    failure = {"type": "turn.failed", "error": {"message": f"last status: {status}"}}
    assert call_agent("codex", failure).fault == fault


def test_an_unknown_agent_is_rejected():
    with pytest.raises(InputError, match=r"no agent claud\. Did you mean claude"):
        CommandWorker.from_preset("claud")
