"""`publish`: atomically replaces a destination with the pinned members and their manifest.

The new directory is staged beside the destination. Two renames follow: the previous publication
into `DESTINATION.earlier/`, under a name derived from the effect key, and the staged directory to
the destination. A retry infers from those names how far a killed attempt got.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from hornwork.errors import InputError, UncertainEffectError
from hornwork.handlers.assemble_handler import (
    build_manifest,
    encode_manifest,
    find_coverage_input,
    validate_coverage_input,
)
from hornwork.handlers.metadata import JobErrors, declare_handler
from hornwork.model.enums import InputKind, Outcome
from hornwork.model.placeholders import find_placeholders, substitute_placeholders
from hornwork.store.filesystem import fsync_paths
from hornwork.store.publication import MANIFEST_NAMES, is_empty, list_altered_paths, read_manifest
from hornwork.text import compute_sha256

if TYPE_CHECKING:
    from hornwork import CodeAttempt, CodeJob, Plan


def _validate_jobs(jobs: list[CodeJob], plan: Plan) -> JobErrors:
    yield from validate_coverage_input(jobs, plan)
    for job in jobs:
        yield from ((job, message) for message in _validate_destination(job, plan))


def _validate_destination(job: CodeJob, plan: Plan) -> Iterator[str]:
    text = substitute_placeholders(job.parameters.get("destination", ""), plan.parameters)
    if not text:
        yield f"{job.handler} needs `parameters: {{destination: DIRECTORY}}`."
    if not text or find_placeholders(text):
        return
    destination = _resolve_path(Path.cwd(), text)
    if Path.cwd().is_relative_to(destination):
        yield (
            f"the destination {destination} contains the working directory, and publishing "
            "replaces the whole destination. Name a separate directory."
        )
    specs = (spec for other in plan.jobs.values() for spec in other.inputs.values())
    # An input that excludes every subdirectory cannot contain a publication.
    specs = (spec for spec in specs if "/*/" not in spec.exclude)
    for target in {spec.target for spec in specs if spec.kind == InputKind.FILE}:
        if destination.is_relative_to(directory := _resolve_path(Path(plan.library), target)):
            names = re.findall(r"{param:(.*?)}", job.parameters["destination"])
            option = f", with --param {names[0]}=DIRECTORY" if names else ""
            yield (
                f"the destination {destination} is inside the input {directory}, so publishing "
                f"would rerun the jobs that read it. Choose a destination outside it{option}."
            )


@declare_handler(safe_to_try=False, validate_jobs=_validate_jobs)
def publish(attempt: CodeAttempt) -> dict[str, bytes]:
    """Publish to the parameter `destination`. The job's primary output, if any, is the manifest."""
    destination = attempt.resolve_path(attempt.job_parameters["destination"])
    _require_disjoint(destination, attempt.run_dir.resolve())
    files = attempt.read_members(find_coverage_input(attempt))
    top_level_names = {path.partition("/")[0].casefold() for path in files}
    manifest_name = next(name for name in MANIFEST_NAMES if name not in top_level_names)
    key, existing = attempt.effect_key, read_manifest(destination)
    backup = destination.with_name(f"{destination.name}.earlier") / key[:16]
    manifest = {**build_manifest(attempt), **attempt.summarize_run(), "effect_key": key}

    if existing and existing["effect_key"] == key:
        manifest = existing
        versions = {path: compute_sha256(data) for path, data in files.items()}
        if list_altered_paths(str(destination), versions):
            raise _make_uncertain_error(destination, "its files differ from its manifest")
    else:
        files[manifest_name] = encode_manifest(manifest)
        if is_empty(destination):
            _replace_destination(attempt, files, destination, None)
        elif backup.exists():
            problem = f"the previous one was moved to {backup} and other files have replaced it"
            raise _make_uncertain_error(destination, problem)
        elif existing:
            _replace_destination(attempt, files, destination, backup)
        else:
            raise InputError(
                f"The destination {destination} contains files that Hornwork did not publish, and "
                "was not changed. Move them away, and advance again."
            )
    if attempt.fills is not None:
        attempt.judge(attempt.outputs[0], outcome=Outcome.ACCEPTED)
    return {name: encode_manifest(manifest) for name in attempt.outputs[:1]}


def _resolve_path(base: Path, path: str) -> Path:
    return Path(os.path.realpath(base / os.path.expanduser(path)))


def _require_disjoint(destination: Path, run_dir: Path) -> None:
    managed = (run_dir / "artifact", run_dir / "handouts")
    if run_dir.is_relative_to(destination) or any(map(destination.is_relative_to, managed)):
        raise InputError(f"The destination {destination} overlaps the run's files in {run_dir}.")


def _make_uncertain_error(destination: Path, problem: str) -> UncertainEffectError:
    return UncertainEffectError(
        f"A publication to {destination} was interrupted, and {problem}. Nothing was changed. "
        "Inspect the destination, move it away, and advance again."
    )


def _replace_destination(
    attempt: CodeAttempt, files: Mapping[str, bytes], destination: Path, backup: Path | None
) -> None:
    # All attempts of the job share one staging directory, so each removes the last one's files.
    owner = compute_sha256(f"{attempt.run_id} {attempt.job}".encode())[:16]
    staged = destination.with_name(f".{destination.name}.staged-{owner}")
    if staged.exists():
        shutil.rmtree(staged)
    for directory in {os.path.dirname(path) for path in files}:
        (staged / directory).mkdir(parents=True, exist_ok=True)
    for path, data in files.items():
        (staged / path).write_bytes(data)
    fsync_paths([str(path) for path in (*staged.rglob("*"), staged)])
    if backup is not None:
        backup.parent.mkdir(exist_ok=True)
        os.rename(destination, backup)
        fsync_paths([str(backup.parent)])
    # This fails without effect if anything but an empty directory has appeared at `destination`.
    os.rename(staged, destination)
    fsync_paths([str(destination.parent)])
