"""Rejects an output path for the report that would change the run or one of its inputs."""

import os
from pathlib import Path

from hornwork.errors import InputError
from hornwork.model.enums import InputKind
from hornwork.session import Session

_HINT = "Give another --output."


def validate_output_path(session: Session, output: str) -> None:
    """Raise `InputError` unless writing `output` is possible and invalidates nothing."""
    path = Path(os.path.realpath(output))
    if path.is_dir() or output.endswith(os.sep):
        raise InputError(
            f"{output} is a directory. Name a file, as in {Path(output, 'report.html')}."
        )
    if not path.parent.is_dir():
        raise InputError(f"There is no directory {path.parent}. Create it first.")
    run = Path(session.run_dir).resolve()
    if path.is_relative_to(run):
        is_managed = any(path.is_relative_to(run / name) for name in ("artifact", "handouts"))
        if is_managed or path.suffix not in (".html", ".htm"):
            raise InputError(f"{output} would be among the run's own files. {_HINT}")
    readers = {
        spec.target: job.name
        for job in session.declaration.iter_declared_jobs()
        for spec in job.inputs.values()
        if spec.kind == InputKind.FILE
    }
    for target, job in readers.items():
        if _is_part_of(path, os.path.realpath(session.files.resolve_path(target)), run):
            message = (
                f"{output} would change {target}, which {job} reads, and so cost new attempts."
            )
            raise InputError(
                f"{message} Put it beside the run's records: {Path(run, 'report.html')}"
            )


def _is_part_of(path: Path, input_path: str, run: Path) -> bool:
    if not f"{path}{os.sep}".startswith(os.path.join(input_path, "")):
        return False
    # A directory input excludes hidden names and run directories.
    is_hidden = any(part.startswith(".") for part in path.relative_to(input_path).parts)
    return not is_hidden and not (path.is_relative_to(run) and run.is_relative_to(input_path))
