"""The command worker: files, pipes, exit codes, usage, and launches that outlive their caller."""

import asyncio
import json
import os
import shlex
import time

import psutil
import pytest

from hornwork import InputError, Usage
from hornwork.model.calls import Fault
from hornwork.workers import command, launches
from hornwork.workers.command import CommandWorker
from hornwork.workers.launches import Launch, has_pending_launch, is_launch_running
from tests.workers.calls import call_worker, get_launch_directory


@pytest.fixture(autouse=True)
def _shorten_delays(monkeypatch, tmp_path):
    monkeypatch.setattr(command, "_OUTPUT_RECHECK_SECONDS", 0)
    monkeypatch.setattr(launches, "GRACE_SECONDS", 0.2)
    monkeypatch.chdir(tmp_path)


def make_shell_worker(script, **options):
    """In `script`, $1 is the primary output and $2 the usage file."""
    return CommandWorker(f"sh -c {shlex.quote(script)} sh {{output}} {{usage}}", **options)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_exited(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def start_orphan(worker, handout, timeout=None):
    """Start a launch that no call waits for, as a killed drive leaves it."""
    worker._start_launch(Launch(get_launch_directory(handout), 1), handout, timeout)


def test_a_command_writes_files_and_reports_usage(handout):
    script = """cp "$HORNWORK_HANDOUT" "$1"; echo '{"input_tokens": 5, "cost_usd": 1}' > "$2" """
    result = call_worker(make_shell_worker(script, model="m"), handout)
    assert (result.fault, result.outputs, result.model) == (None, None, "m")
    assert result.usage == Usage(input_tokens=5, cost_usd=1)
    assert json.loads(handout.outputs["text"].read_text())["tags"] == handout.tags


def test_an_invalid_usage_file_is_reported_and_the_answer_is_kept(handout, caplog):
    result = call_worker(
        make_shell_worker("""echo a > "$1"; echo '{"tokens": 5}' > "$2" """), handout
    )
    assert (result.is_answer, result.usage, handout.usage.exists()) == (True, None, False)
    assert "usage has no field tokens" in caplog.text


@pytest.mark.parametrize(
    ("script", "fault", "expected"),
    [
        ('echo a > "$1"; echo down >&2; exit 3', Fault.TRANSIENT, "exited with 3.\ndown"),
        ("exit 75", Fault.RATE_LIMIT, "is rate-limited"),
        ("kill -9 $$", Fault.TRANSIENT, "signal 9"),
        ("kill -9 $PPID; sleep 100", Fault.TRANSIENT, "was killed"),
        ("echo Hello", Fault.TRANSIENT, "add --pipe if it answers on stdout.\nHello"),
        (': > "$1"', Fault.TRANSIENT, "gave no primary output"),
    ],
)
def test_a_failed_command_is_no_answer(handout, script, fault, expected):
    result = call_worker(make_shell_worker(script), handout)
    assert result.fault == fault and expected in result.error
    assert not has_pending_launch(get_launch_directory(handout))


def test_a_relaunch_inherits_no_file_of_the_failed_launch(handout):
    script = """echo half > "$1"; echo '{"output_tokens": 2}' > "$2"; exit 1"""
    assert call_worker(make_shell_worker(script), handout).usage == Usage(output_tokens=2)
    result = call_worker(make_shell_worker("true"), handout)
    assert (result.is_answer, result.usage) == (False, None)


def test_a_piped_reply_is_read_by_its_tags_and_the_message_is_not_kept(handout):
    tag = handout.tags["text"]
    script = f'printf "Sure! <{tag}>%s</{tag}>" "$(grep moats)"'
    result = call_worker(make_shell_worker(script, pipe=True), handout)
    assert result.outputs == {"text": b"moats"}
    logs = b"".join(path.read_bytes() for path in get_launch_directory(handout).iterdir())
    assert b"Write it." not in logs


def test_an_untagged_reply_is_an_answer_only_with_raw(handout):
    script = f"grep -c {handout.tags['text']}; printf '```\\n\\377\\n```'"
    result = call_worker(make_shell_worker(script, pipe=True), handout)
    assert not result.is_answer and "add --raw" in result.error
    result = call_worker(make_shell_worker(script, pipe=True, raw=True), handout)
    assert result.outputs == {"text": b"0\n```\n\xff\n```"}


def test_secrets_are_masked_in_the_error_and_the_logs(handout, monkeypatch):
    monkeypatch.setenv("SERVICE_KEY", "made-up-key")
    script = 'echo "$SERVICE_KEY"; echo "bad $SERVICE_KEY" >&2; exit 1'
    result = call_worker(make_shell_worker(script), handout)
    assert "bad [masked SERVICE_KEY]" in result.error
    assert not any(
        b"made-up-key" in p.read_bytes() for p in get_launch_directory(handout).iterdir()
    )


@pytest.mark.parametrize("handler", ["", "echo half > $1; exit 0"])
def test_cancellation_ends_every_process_and_discards_the_launch(handout, tmp_path, handler):
    worker = make_shell_worker(f"trap '{handler}' TERM; sleep 100 & echo $! > p; mv p pid; wait")

    async def cancel_call():
        task = asyncio.create_task(worker.call(handout, get_launch_directory(handout)))
        await asyncio.to_thread(wait_until, (tmp_path / "pid").exists)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()

    asyncio.run(cancel_call())
    wait_until(lambda: has_exited(tmp_path / "pid"))
    assert not has_pending_launch(get_launch_directory(handout))


def test_a_command_times_out(handout):
    result = call_worker(CommandWorker("sleep 100"), handout, timeout=0.05)
    assert result.error == "The worker timed out after 0.05 s."
    assert not is_launch_running(get_launch_directory(handout))


def test_a_process_left_in_the_background_is_ended(handout, tmp_path):
    assert call_worker(
        make_shell_worker('sleep 100 & echo $! > pid; echo a > "$1"'), handout
    ).is_answer
    wait_until(lambda: has_exited(tmp_path / "pid"))


@pytest.mark.parametrize("has_finished", [False, True])
def test_an_earlier_launch_is_resumed_with_its_own_settings(handout, has_finished):
    os.mkfifo("gate")
    start_orphan(make_shell_worker("cat gate", model="old", pipe=True, raw=True), handout)
    directory = get_launch_directory(handout)
    assert is_launch_running(directory)

    async def resume_launch():
        call = CommandWorker("false", model="new").call(handout, directory)
        task = None if has_finished else asyncio.create_task(call)
        await asyncio.sleep(0)
        with open("gate", "w") as gate:
            gate.write("paid")
        wait_until(lambda: not is_launch_running(directory))
        assert has_pending_launch(directory)
        return await (task or call)

    result = asyncio.run(resume_launch())
    assert (result.outputs, result.model) == ({"text": b"paid"}, "old")


def test_an_orphan_is_ended_at_its_timeout_with_no_coordinator(handout):
    start_orphan(CommandWorker("sleep 100"), handout, timeout=0.1)
    wait_until(lambda: not has_pending_launch(get_launch_directory(handout)))


def test_a_value_reaches_the_command_as_one_unexpanded_argument(handout):
    worker = CommandWorker("echo {model} '{\"a\": 1}'", model="$(id)  * {job}", pipe=True, raw=True)
    assert call_worker(worker, handout).outputs == {"text": b'$(id)  * {job} {"a": 1}\n'}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "is empty"),
        ("echo 'a", "cannot be split"),
        ("echo {promt}", "Did you mean {prompt}"),
        ("echo {model}", "Add --model"),
        ("no-such-program", "is not on PATH"),
    ],
)
def test_an_unusable_command_is_rejected_before_any_call(text, expected):
    with pytest.raises(InputError, match=expected):
        CommandWorker(text).validate()
