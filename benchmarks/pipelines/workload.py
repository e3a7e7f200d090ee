"""The model pipeline that each tool runs, as `python run_TOOL.py DIRECTORY`.

Each item of DIRECTORY/items.json gets a draft, a check that refuses one first draft in ten, and
a verifier; one fold then joins the drafts. The models are stubs that return at once. With
BENCH_KILL_AT=N in the environment, the process kills itself during model call N.
"""

import hashlib
import itertools
import json
import os
import signal
import sys
from pathlib import Path

_KILL_AT = int(os.environ.get("BENCH_KILL_AT", "0"))
_call_numbers = itertools.count(1)


def get_directory() -> Path:
    """Return the working directory named on the command line."""
    return Path(sys.argv[1]).resolve()


def read_items() -> dict[str, str]:
    """Return the text of each item by key."""
    rows = json.loads((get_directory() / "items.json").read_bytes())["items"]
    return {row["key"]: row["text"] for row in rows}


def _count_call() -> None:
    if next(_call_numbers) == _KILL_AT:
        os.kill(os.getpid(), signal.SIGKILL)


def write_draft(text: str, feedback: str | None) -> str:
    """The writer model. It leaves a hard item unfinished until it is given feedback."""
    _count_call()
    is_finished = feedback is not None or not text.startswith("hard")
    return ("Done: " if is_finished else "TODO: ") + text + "\n"


def check_draft(draft: str) -> str | None:
    """The code check. Return the feedback if the draft is refused."""
    return "Remove the TODO." if draft.startswith("TODO") else None


def verify_draft(draft: str) -> str:
    """The verifier model. It accepts every draft."""
    _count_call()
    return "decision: accept\n"


def join_drafts(drafts: dict[str, str]) -> str:
    """The fold."""
    return "".join(draft for _, draft in sorted(drafts.items()))


def report_result(summary: str) -> None:
    """Print the number of model calls made by this process, and the digest of the summary."""
    digest = hashlib.sha256(summary.encode()).hexdigest()
    print(json.dumps({"calls": next(_call_numbers) - 1, "summary": digest}))
