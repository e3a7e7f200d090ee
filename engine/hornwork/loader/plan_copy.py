"""Copies a plan and its library to a new directory, without overwriting anything."""

import glob
import os
import shutil
from pathlib import Path
from typing import NamedTuple

from hornwork.errors import InputError
from hornwork.loader.imports import find_imported_files
from hornwork.loader.plan import list_missing_parameters, load_plan
from hornwork.loader.shipped import list_shipped_plans
from hornwork.model.enums import InputKind
from hornwork.model.identifiers import KEY
from hornwork.model.plan import CodeJob


class CopyResult(NamedTuple):
    """The copied plan file, every file written, and the run parameters that it needs."""

    plan: Path
    files: list[Path]
    parameters_needed: list[str]
    is_shipped: bool


def copy_plan(source: str, directory: str) -> CopyResult:
    """Copy the plan, its type, the library files that it reads, and the library's Python."""
    plan = load_plan(source, {}, all_parameters=False)
    library, target = Path(plan.library), Path(os.path.abspath(directory))
    inputs = {spec for job in plan.jobs.values() for spec in job.inputs.values()}
    targets = {spec.target for spec in inputs if spec.kind == InputKind.FILE}
    patterns = {glob.escape(path).replace(KEY, "*") for path in (*targets, plan.type_spec)}
    packages = {
        job.handler.partition(".")[0] for job in plan.jobs.values() if isinstance(job, CodeJob)
    }
    patterns |= {"*.py", *(f"{name}/**/*.py" for name in packages)}
    sources = {Path(plan.path)}
    for spec in (spec for spec in inputs if spec.imports):
        patterns.update(map(glob.escape, find_imported_files(plan.library, spec.target)))
    for pattern in patterns:
        if not os.path.isabs(pattern) and ".." not in Path(pattern).parts:
            for path in [library] if pattern == "." else library.glob(pattern):
                sources.update(path.rglob("*") if path.is_dir() else [path])
    names = sorted(
        path.relative_to(library)
        for path in sources
        if path.is_file() and "__pycache__" not in path.parts
    )
    for name in names:
        _require_absent(target / name)
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        # Do not copy the mode: an installed plan may be read-only.
        shutil.copyfile(library / name, target / name)
        if os.access(library / name, os.X_OK):
            (target / name).chmod((target / name).stat().st_mode | 0o100)
    return CopyResult(
        target / os.path.basename(plan.path),
        [target / name for name in names],
        list_missing_parameters(plan),
        plan.path in list_shipped_plans().values(),
    )


def _require_absent(path: Path) -> None:
    conflicts = [
        parent for parent in path.parents if os.path.lexists(parent) and not parent.is_dir()
    ]
    if os.path.lexists(path) or conflicts:
        conflict = conflicts[0] if conflicts else path
        raise InputError(f"{conflict} already exists; nothing was written. Name a new directory.")
