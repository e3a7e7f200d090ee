"""Creates a run. The run exists from the moment that its complete store is renamed into place."""

import contextlib
import os
from collections.abc import Callable, Mapping

from hornwork.errors import InputError, RunExistsError
from hornwork.loader.plan import load_plan
from hornwork.model.enums import InputKind
from hornwork.model.plan import Plan
from hornwork.session import DEFAULT_WAIT, raise_gc_threshold
from hornwork.store import database, filesystem
from hornwork.store.location import RunLocation
from hornwork.store.lock import LOCK_FILE, hold_lock
from hornwork.store.plan_store import write_plan
from hornwork.store.run_store import translate_os_errors

_TEMPORARY_STORE = ".records-draft"


def create_run(
    run_dir: str,
    plan_path: str | os.PathLike[str],
    parameters: Mapping[str, str],
    library: str | os.PathLike[str] | None,
    validate_plan: Callable[[Plan], None] = lambda plan: None,
) -> None:
    """Load the plan and, unless `validate_plan` raises, store it as revision 1 of a new run."""
    validate_parameters(parameters)
    _check_directory(run_dir)
    with raise_gc_threshold():
        plan = load_plan(plan_path, parameters, library)
        validate_plan(plan)
        validate_run_path(run_dir, plan)
        is_new_directory = not os.path.exists(run_dir)
        try:
            os.makedirs(run_dir, exist_ok=True)
        except (NotADirectoryError, PermissionError, FileExistsError) as error:
            message = f"Cannot create {run_dir}: {error.strerror}. Choose another directory."
            raise InputError(message) from None
        try:
            with translate_os_errors(), hold_lock(run_dir, DEFAULT_WAIT):
                _check_directory(run_dir)
                _create_store(run_dir, plan, dict.fromkeys(parameters, os.getcwd()))
        except BaseException:
            with contextlib.suppress(OSError):
                if is_new_directory and set(os.listdir(run_dir)) <= {LOCK_FILE}:
                    filesystem.remove_path(run_dir)
            raise


def validate_parameters(parameters: Mapping[str, str]) -> None:
    """Raise `InputError` unless every name and value is a string."""
    for name, value in parameters.items():
        if not isinstance(name, str) or not isinstance(value, str):
            raise InputError(f"The parameter {name} must be text, not {type(value).__name__}.")


def validate_run_path(run_dir: str, plan: Plan) -> None:
    """Reject a `run_dir` that is a directory input, since a run is left out of every listing."""
    for job in plan.jobs.values():
        for name, spec in job.inputs.items():
            is_candidate = spec.kind == InputKind.FILE and run_dir.endswith(
                spec.target.removesuffix(".")
            )
            if (
                is_candidate
                and os.path.normpath(os.path.join(plan.library, spec.target)) == run_dir
            ):
                hint = "Put the run in a directory of its own."
                raise InputError(f"{run_dir} is input {name} of job {job.name}. {hint}")


def _check_directory(run_dir: str) -> None:
    if os.path.lexists(os.path.join(run_dir, database.DATABASE_FILE)):
        hint = "Advance it, or choose another directory."
        raise RunExistsError(f"{run_dir} already holds a run. {hint}")
    if os.path.lexists(run_dir) and not os.path.isdir(run_dir):
        raise InputError(f"{run_dir} is not a directory. Choose another name.")
    # SQLite would apply the write-ahead log of a deleted store to the new one.
    for name in ("artifact", "handouts", "cache.sqlite", f"{database.DATABASE_FILE}-wal"):
        if os.path.lexists(path := os.path.join(run_dir, name)):
            hint = "Move it, or choose another directory."
            raise RunExistsError(f"{path} exists, and a run would overwrite it. {hint}")


def _create_store(run_dir: str, plan: Plan, parameter_directories: Mapping[str, str]) -> None:
    temporary_path = os.path.join(run_dir, _TEMPORARY_STORE)
    temporary_paths = (temporary_path, temporary_path + "-journal")
    location = RunLocation(run_dir, plan.library, os.getcwd())
    try:
        for path in temporary_paths:
            filesystem.remove_path(path)
        with contextlib.closing(database.Database(temporary_path)) as store, store.transaction():
            store.create_schema()
            store.write_state("location", location._asdict())
            write_plan(store, plan, os.urandom(8).hex(), location.started_in, parameter_directories)
        os.rename(temporary_path, os.path.join(run_dir, database.DATABASE_FILE))
    finally:
        for path in temporary_paths:
            filesystem.remove_path(path)
    filesystem.fsync_paths([run_dir, os.path.dirname(run_dir)])
