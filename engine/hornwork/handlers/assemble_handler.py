"""`assemble`: lists the artifact's members and their provenance, as a manifest or an index page."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from hornwork.handlers.candidates import is_markdown, list_checked_relations, list_relation_targets
from hornwork.handlers.links import make_relative_link
from hornwork.handlers.metadata import JobErrors, declare_handler
from hornwork.model.enums import InputKind, Outcome
from hornwork.store.publication import MANIFEST_FORMAT

if TYPE_CHECKING:
    from hornwork import CodeAttempt, CodeJob, Plan


def find_coverage_input(job: CodeAttempt | CodeJob) -> str:
    """Return the name of the job's required coverage input, or "" if it has none."""
    inputs = job.inputs.items()
    return next((n for n, spec in inputs if spec.kind == InputKind.COVERAGE and spec.required), "")


def validate_coverage_input(jobs: list[CodeJob], plan: Plan) -> JobErrors:
    """Yield an error for each of `jobs` that has no required coverage input."""
    for job in jobs:
        if not find_coverage_input(job):
            yield job, f"{job.handler} needs a required input `artifact: {{coverage: true}}`."


def _validate_jobs(jobs: list[CodeJob], plan: Plan) -> JobErrors:
    yield from validate_coverage_input(jobs, plan)
    for job in jobs:
        if not job.outputs:
            yield job, f"{job.handler} needs an output. Add `outputs: [{job.name}]`."


@declare_handler(safe_to_try=True, validate_jobs=_validate_jobs)
def assemble(attempt: CodeAttempt) -> dict[str, bytes]:
    """Write the manifest, as a page if the job's role is Markdown, and accept it."""
    manifest, output = build_manifest(attempt), attempt.outputs[0]
    if attempt.fills is None:
        return {output: encode_manifest(manifest)}
    role = attempt.role(attempt.fills)
    scope = list_checked_relations(list_relation_targets(attempt, role))
    attempt.judge(output, outcome=Outcome.ACCEPTED, scope=scope)
    if not is_markdown(role.path):
        return {output: encode_manifest(manifest)}
    title = attempt.job_parameters.get("title", "Contents")
    return {output: "\n".join(_render_page(manifest, title, role.path)).encode(errors="replace")}


def build_manifest(attempt: CodeAttempt) -> dict[str, Any]:
    """Return the manifest of the members that the job's coverage input pins."""
    name = find_coverage_input(attempt)
    coverage, workers = json.loads(attempt.read(name) or b""), attempt.read_workers(name)
    return {
        "format": MANIFEST_FORMAT,
        "run_id": attempt.run_id,
        "members": {
            role: {"path": attempt.role(role).path, "sha256": version, **workers.get(role, {})}
            for role, version in coverage["members"].items()
        },
        "claims": coverage["claims"],
        "failed": coverage.get("failed", []),
    }


def encode_manifest(manifest: dict[str, Any]) -> bytes:
    """Return `manifest` as indented JSON."""
    return (json.dumps(manifest, indent=2) + "\n").encode()


def _render_page(manifest: dict[str, Any], title: str, path: str) -> Iterator[str]:
    yield f"# {_escape_markdown(title)}\n\n| member | made by | SHA-256 |\n|---|---|---|"
    for role, member in manifest["members"].items():
        producer = ", ".join(filter(None, map(member.get, ("attempt", "model", "effort"))))
        link = f"[{_escape_markdown(role)}]({make_relative_link(member['path'], path)})"
        yield f"| {link} | {_escape_markdown(producer)} | `{member['sha256']}` |"
    if manifest["failed"]:
        yield "\n## Failed, and left out\n"
        yield from (f"- {_escape_markdown(role)}" for role in manifest["failed"])
    yield ""


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~]", r"\\\g<0>", " ".join(text.split()))
