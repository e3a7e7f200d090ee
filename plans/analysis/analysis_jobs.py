"""The handlers of the analysis plan: the run's metadata, and the inventory of the source."""

import json
from collections import Counter
from pathlib import PurePosixPath

from hornwork import CodeAttempt
from hornwork.text import compute_sha256, format_count

# Above this many files, the inventory gives totals and the largest, so that a model can read it.
_MAX_LISTED_FILES = 300


def open_run(attempt: CodeAttempt) -> dict[str, bytes]:
    """Record the run's id, plan and source name, without machine-specific paths."""
    run = json.loads(attempt.read("run") or b"")
    source = PurePosixPath(attempt.started_in, run["parameters"]["source"]).name
    opening = {"run_id": run["run_id"], "plan": run["plan"], "source": source}
    return {"opening": (json.dumps(opening, indent=2) + "\n").encode()}


def acquire(attempt: CodeAttempt) -> dict[str, bytes]:
    """Record exactly which source is analysed: its digest, and the files in it."""
    tree = attempt.read_tree("source")
    lines = {path: _count_lines(tree[path]) for path in sorted(tree)}
    kinds = Counter(PurePosixPath(path).suffix or "(no suffix)" for path in lines)
    listed = sorted(sorted(lines, key=lambda path: -lines[path])[:_MAX_LISTED_FILES])
    page = [
        "# Inventory\n",
        f"The source has {format_count(len(lines), 'file')} and "
        f"{format_count(sum(lines.values()), 'line')} of text. "
        "Hidden and ignored files are not counted.",
        f"The SHA-256 of its listing is `{compute_sha256(attempt.read('source') or b'')}`.\n",
        "## Kinds\n",
        *(f"    {count:>7}  {_format_name(kind)}" for kind, count in kinds.most_common(20)),
        f"\n## {'Files' if len(listed) == len(lines) else 'The longest files'}, with lines\n",
        *(f"    {lines[path]:>7}  {_format_name(path)}" for path in listed),
    ]
    return {"inventory": "\n".join([*page, ""]).encode()}


def _count_lines(data: bytes) -> int:
    return 0 if b"\0" in data else len(data.splitlines())


def _format_name(name: str) -> str:
    return name if name.isprintable() else json.dumps(name)
