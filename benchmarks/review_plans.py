"""Plans with writers, checks, verifiers and coverage, and a worker that costs nothing."""

import json
from collections.abc import Iterable
from pathlib import Path

import hornwork

# A writer, its check, a verifier and the job that applies its verdict.
JOBS_PER_REPORT = 4
_REPORT = "# Report\n\n## Findings\n\nThe work of {attempt}.\n"
_VERDICT = "decision: accept\n"
_LISTING = """def roster(attempt):
    return {"roster": attempt.read("listing")}
"""


def write_reviewed(directory: Path, jobs: int) -> None:
    """Write a plan of `jobs` jobs: reports with a verifier each, one contract and an index."""
    roles: dict[str, object] = {}
    type_roles: dict[str, object] = {}
    for number in range(jobs // JOBS_PER_REPORT):
        report, verdict = f"report{number}", f"verdict{number}"
        roles[report] = _make_writer_entry(verdict)
        roles[verdict] = {"instruction": "verify.md"}
        type_roles[report] = {"path": f"reports/{number}.md"}
        type_roles[verdict] = {"path": f"verdicts/{number}.md", "relations": {"verifies": [report]}}
    _write_project(directory, roles, type_roles)


def write_keyed(directory: Path, keys: int) -> None:
    """Write a plan with a report for each of `keys` keys, and a summary that folds them."""
    roles = {
        "roster": {"handler": "listing.roster", "inputs": {"listing": {"file": "keys.json"}}},
        "report": _make_writer_entry(None),
        "summary": {"instruction": "write.md", "reads": ["report"]},
    }
    type_roles = {
        "roster": {"path": "roster.json"},
        "report": {"path": "reports/{key}.md", "each": "roster"},
        "summary": {"path": "summary.md"},
    }
    _write_project(directory, dict(roles), dict(type_roles))
    (directory / "listing.py").write_text(_LISTING)
    (directory / "keys.json").write_text(
        json.dumps({"items": [{"key": f"k{n}"} for n in range(keys)]})
    )


def _make_writer_entry(verdict: str | None) -> dict[str, str]:
    verified = {"verified-by": verdict} if verdict else {}
    return {"instruction": "write.md", "contract": "contract.yaml", **verified}


def _write_project(
    directory: Path, roles: dict[str, object], type_roles: dict[str, object]
) -> None:
    roles["index"], type_roles["index"] = (
        {"handler": "hornwork.handlers.assemble"},
        {"path": "README.md"},
    )
    files = {
        "plan.yaml": json.dumps({"type": "type.yaml", "roles": roles}, indent=1),
        "type.yaml": json.dumps({"roles": type_roles}, indent=1),
        "contract.yaml": "sections: [Findings]\n",
        "write.md": "Write a report.\n",
        "verify.md": "Verify the report.\n",
    }
    directory.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (directory / name).write_text(text)


def answer_handouts(handouts: Iterable[hornwork.Handout]) -> list[hornwork.AttemptResult]:
    """Write a valid output for each hand-out, and return the results."""
    results = []
    for handout in handouts:
        text = _VERDICT if handout.job.startswith("verdict") else _REPORT
        next(iter(handout.outputs.values())).write_text(text.format(attempt=handout.attempt))
        results.append(hornwork.AttemptResult(handout.attempt))
    return results
