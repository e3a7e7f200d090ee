"""Opens hand-outs as drive does, and calls a worker on them."""

import asyncio
import shutil

from hornwork.executor.handouts import get_handout_paths
from hornwork.session import open_session
from tests.support.harness import RunHarness
from tests.support.plan_builders import make_model_job


def load_handout(harness, job):
    """Return the open hand-out of `job` in memory, with no directory."""
    with open_session(harness.run) as session:
        handout = get_handout_paths(session, harness.handouts[job].attempt).load()
    shutil.rmtree(handout.prompt.parent)
    return handout


def open_handout(directory, files=None, **inputs):
    """Return the hand-out of a job that has the outputs `text` and `answers`."""
    writer = make_model_job(
        "report", outputs=("text", "answers"), parameters={"topic": "moats"}, **inputs
    )
    harness = RunHarness(directory, {"jobs": {"writer": writer}}, files=files)
    harness.advance()
    return load_handout(harness, "writer")


def get_launch_directory(handout):
    return handout.prompt.parents[2] / "drive" / handout.attempt


def call_worker(worker, handout, timeout=None):
    """Return the `CallResult` of one call."""

    async def call_and_close():
        try:
            return await worker.call(handout, get_launch_directory(handout), timeout)
        finally:
            await worker.close()

    return asyncio.run(call_and_close())
