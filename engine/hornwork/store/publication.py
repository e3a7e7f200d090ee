"""Locates a publication, and compares it with the members that were published."""

import json
import os
from collections.abc import Mapping
from typing import Any

from hornwork.model.placeholders import substitute_placeholders
from hornwork.model.plan import Job
from hornwork.store.digests import get_tick_end, hash_file
from hornwork.store.file_inputs import FileInputs
from hornwork.store.location import RunLocation
from hornwork.store.plan_store import PlanStore

PUBLISH_HANDLER = "hornwork.handlers.publish"
MANIFEST_FORMAT = "hornwork-manifest-1"
# The second name is for an artifact that has the first among its own paths.
MANIFEST_NAMES = ("manifest.json", ".hornwork-manifest.json")
_NO_FILE_ERRORS = (FileNotFoundError, NotADirectoryError, IsADirectoryError)


def find_destination(job: Job, declaration: PlanStore, location: RunLocation) -> str | None:
    """Return the absolute destination of a standard `publish` job, or None for any other job."""
    if getattr(job, "handler", None) != PUBLISH_HANDLER:
        return None
    run_dir = location.run_dir
    values = {"run": run_dir, "run-id": declaration.run_id, "artifact": f"{run_dir}/artifact"}
    values |= {} if job.key is None else {"key": job.key}
    text = job.parameters["destination"]
    path = os.path.expanduser(substitute_placeholders(text, declaration.parameters, values))
    if not text.startswith(("{run}", "{artifact}")):
        path = location.rebase_path(path)
    return os.path.normpath(os.path.join(location.started_in, path))


def refresh_destination(job: Job, declaration: PlanStore, files: FileInputs) -> None:
    """Let the facts that watch the destination of `job`, if any, see what it has just written."""
    if destination := find_destination(job, declaration, files.location):
        files.refresh_version(f"{destination}/{MANIFEST_NAMES[0]}")


def read_manifest(destination: str | os.PathLike[str]) -> dict[str, Any] | None:
    """Return the manifest that `publish` wrote in `destination`, or None if there is none."""
    for name in reversed(MANIFEST_NAMES):
        try:
            with open(os.path.join(destination, name), "rb") as file:
                manifest = json.load(file)
            if manifest["format"] == MANIFEST_FORMAT and "effect_key" in manifest:
                return dict(manifest)
        except (*_NO_FILE_ERRORS, ValueError, LookupError, TypeError):
            continue
    return None


def is_empty(destination: str | os.PathLike[str]) -> bool:
    """Return whether `destination` is absent or an empty directory."""
    try:
        return not os.listdir(destination)
    except OSError as error:
        return isinstance(error, FileNotFoundError)


def list_altered_paths(
    destination: str, versions: Mapping[str, str], published_at: float = 0.0
) -> list[str]:
    """Return the paths that differ from `versions`, ignoring the manifest and added hidden files.

    A file that has not been written since the time `published_at` is not hashed.
    """
    altered, unseen = [], set(versions)
    for directory, _, names in os.walk(destination):
        prefix = directory.removeprefix(destination).lstrip("/")
        for path in (f"{prefix}/{name}" if prefix else name for name in names):
            unseen.discard(path)
            if path in versions:
                if not _has_version(f"{destination}/{path}", versions[path], published_at):
                    altered.append(path)
            elif path not in MANIFEST_NAMES and "/." not in f"/{path}":
                altered.append(path)
    return sorted([*altered, *unseen])


def _has_version(path: str, version: str, published_at: float) -> bool:
    try:
        if get_tick_end(os.lstat(path)) < published_at * 1e9:
            return True
        return os.path.isfile(path) and hash_file(path)[1] == version
    except OSError:
        return False
