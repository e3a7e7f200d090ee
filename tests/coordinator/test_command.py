"""What the `drive` command prints, and its exit codes."""

import os
import pty
import subprocess

from hornwork import DriveEvent, DriveProgress, Usage, WorkerResult
from hornwork.cli import progress
from hornwork.cli.drive_summary import iter_summary_lines
from hornwork.model.drive_results import EventKind
from hornwork.model.notices import iter_notices
from tests.coordinator.drive_harness import run_command
from tests.coordinator.function_harness import make_keys, make_two_writer_plan
from tests.support.plan_builders import make_checked_plan, make_roster_plan
from tests.support.processes import HORNWORK


def test_a_small_plan_prints_each_step_and_where_the_artifact_is(make_command_run):
    run = make_command_run(make_checked_plan(), {"writer": ["write bad", "write good"]})
    assert run_command(*run.build_argv()).stdout.splitlines() == [
        "started    writer@1",
        "completed  writer@1",
        "ran        check",
        "started    writer@2, to answer a refusal:",
        "    Not bad.",
        "completed  writer@2",
        "ran        check",
        "",
        "2 workers launched.",
        f"The run is publishable. The artifact is in {run.run / 'artifact'}",
    ]


def test_a_terminal_shows_a_live_line(make_command_run):
    run = make_command_run(make_checked_plan(), {"writer": ["wait go+write"]})
    controller, terminal = pty.openpty()
    argv = [*HORNWORK, *map(str, run.build_argv())]
    with subprocess.Popen(argv, stdout=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        output = b""
        while b"publishable" not in output:
            output += os.read(controller, 4096)
            if b"0 of 1 model jobs done, 1 in flight" in output:
                run.release()
    os.close(controller)
    assert (process.returncode, b"completed  writer@1" in output) == (0, True)


def test_a_repeated_error_is_printed_once_with_its_count(make_command_run):
    keys = make_keys(6)
    run = make_command_run(make_roster_plan(*keys), {f"review[{key}]": ["crash"] for key in keys})
    process = run_command(*run.build_argv("--relaunches", 0, "--jobs", 6))
    events, summary = process.stdout.split("6 workers launched.")
    assert (process.returncode, "\x1b" in process.stdout) == (3, False)
    assert events.count("service is down") == summary.count("service is down") == 1
    assert "The same for 6 jobs in all" in summary
    (notice,) = iter_notices(run.status)
    assert "and 5 more" in notice.text


def test_options_by_job_reach_the_command_as_single_arguments(make_command_run):
    run = make_command_run(make_two_writer_plan())
    command = f"b={run.worker} {{model}} --effort={{effort}} $HOME"
    by_job = ["--worker-for", command, "--model-for", "b=big {prompt}; x", "--effort-for", "b=high"]
    result = run.drive("--model", "small", "--max-calls", 5, *by_job)
    assert run.journal[1]["arguments"] == ["big {prompt}; x", "--effort=high", "$HOME"]
    usage = result["usage"]
    assert list(usage["by_model"]) == ["small", "big {prompt}; x"]
    assert (usage["calls"], usage["cost_usd"], usage["max_calls"]) == (2, None, 5)
    assert "must have the form" in run.drive("--effort-for", "b", code=2)["error"]


def test_the_summary_gives_usage_and_the_way_past_a_budget(make_run):
    reply = WorkerResult("text", usage=Usage(1000, 10, 200, 0.25), model="m")
    result = make_run(make_roster_plan(*"abc"), {"*": [reply]}).drive(max_cost=0.5)
    totals = "2 calls, 2,000 tokens in (400 cached), 20 out, $0.5000"
    lines = list(iter_summary_lines("run", result, None, 1))
    assert lines[1:4] == [
        f"Usage in this run: {totals}. Budget: $0.5.",
        f"  job review: {totals}",
        f"  model m: {totals}",
    ]
    assert lines[-1] == "Next: give the same command with a higher budget."
    assert progress.format_progress(DriveProgress(30, 120, 8, 30, result.usage, 12), 60) == (
        "30 of 120 model jobs done, 8 in flight, $0.5000 of $0.5, 30 answers/min, 3:00 left, "
        "paused for 12 s"
    )


def test_keys_are_counted_in_periodic_lines_unless_verbose(make_run, capsys, monkeypatch):
    monkeypatch.setattr(progress, "LINE_INTERVAL_SECONDS", 0)
    with progress.ProgressDisplay(verbose=False) as display:
        run = make_run(make_roster_plan(*make_keys(8)))
        run.drive(jobs=8, on_event=display.show_event, on_progress=display.show_progress)
    lines = capsys.readouterr().out.splitlines()
    assert lines[:2] == ["ran        list", "0 of 8 model jobs done, 8 in flight"]
    assert all("model jobs done" in line for line in lines[1:])
    progress.ProgressDisplay(verbose=True).show_event(DriveEvent(EventKind.RAN, "check[a]"))
    assert capsys.readouterr().out == "ran        check[a]\n"
