"""The same drive, with its workers on a Dask cluster on this machine."""

import signal

import psutil
import pytest
from distributed import LocalCluster

import hornwork
from tests.coordinator.drive_harness import is_alive, wait_until
from tests.support.plan_builders import make_roster_plan


def start_cluster(directory, **options):
    return LocalCluster(
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(directory),
        **options,
    )


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with start_cluster(tmp_path_factory.mktemp("dask"), n_workers=2) as cluster:
        yield cluster


def test_a_function_worker_runs_on_the_cluster(make_run, cluster):
    def answer(handout):
        import os

        return hornwork.WorkerResult(str(os.getpid()), usage=hornwork.Usage(1, 2))

    run = make_run(make_roster_plan("a"))
    result = run.drive(worker=answer, scheduler=cluster.scheduler_address)
    pid = int((result.artifact / "review/a.md").read_text())
    assert pid in [nanny.pid for nanny in cluster.workers.values()]
    assert result.usage.output_tokens == 2


def test_losing_a_dask_worker_repeats_no_call(make_command_run, cluster):
    run = make_command_run(make_roster_plan("a", attempts=1), {"review[a]": ["wait go+write"]})
    with run.start_in_background("--scheduler", cluster.scheduler_address) as process:
        (entry,) = run.wait_for_launches()
        dask_worker = psutil.Process(entry["wrapper_pid"]).parent()
        assert dask_worker.pid in [nanny.pid for nanny in cluster.workers.values()]
        dask_worker.kill()
        run.release()
    assert (process.returncode, run.launched) == (0, ["review[a]@1"]), run.output


def test_an_interrupt_ends_the_workers_on_the_cluster(make_command_run, cluster):
    run = make_command_run(make_roster_plan("a"), {"review[a]": ["wait go"]})
    with run.start_in_background("--scheduler", cluster.scheduler_address) as process:
        (entry,) = run.wait_for_launches()
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    wait_until(lambda: not is_alive(entry["pid"]))


def test_the_loss_of_the_scheduler_is_an_outage(make_command_run, tmp_path):
    run = make_command_run(make_roster_plan("a", "b"))
    with (
        start_cluster(tmp_path / "dask", n_workers=0) as cluster,
        run.start_in_background("--scheduler", cluster.scheduler_address) as process,
    ):
        wait_until(lambda: cluster.scheduler.tasks)
        cluster.close()
    assert process.returncode == 3
    assert "Dask scheduler" in run.output
    assert [handout.attempt for handout in run.status.open_attempts] == ["review[a]@1"]
