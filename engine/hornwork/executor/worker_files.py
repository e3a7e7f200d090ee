"""Reads what a worker left in its hand-out directory: outputs, problem, usage, edited inputs."""

import json
import os
import stat
from contextlib import suppress

from hornwork.errors import InputError
from hornwork.executor.handout_paths import HandoutPaths
from hornwork.model import limits
from hornwork.model.plan import Job
from hornwork.model.result_validation import parse_usage
from hornwork.model.results import Usage
from hornwork.store.digests import hash_file

_MAX_USAGE_BYTES = 64 * 1024


class AttemptFailedError(Exception):
    """The attempt cannot complete. The message is the reason that is recorded."""


def check_output_size(name: str, size: int) -> None:
    """Raise `AttemptFailedError` if an output of `size` bytes exceeds the limit."""
    if size > limits.MAX_OUTPUT_BYTES:
        limit = limits.MAX_OUTPUT_BYTES // limits.MIB
        raise AttemptFailedError(f"The output {name} is over the limit of {limit} MiB.")


def read_outputs(paths: HandoutPaths, job: Job) -> dict[str, bytes]:
    """Return the outputs that exist. Raises `AttemptFailedError` for one that is not usable."""
    # An NFS client caches the absence of a file until it lists the file's directory again.
    for directory in (paths.directory, f"{paths.directory}/outputs"):
        with suppress(OSError):
            os.listdir(directory)
    outputs = {}
    for name in job.outputs:
        path = paths.get_output_path(name)
        try:
            status = os.lstat(path)
            parents = (os.path.dirname(path), paths.directory)
            if not stat.S_ISREG(status.st_mode) or any(map(os.path.islink, parents)):
                raise AttemptFailedError(f"The output {name}, {path}, is not a regular file.")
            check_output_size(name, status.st_size)
            with open(path, "rb") as file:
                outputs[name] = file.read(limits.MAX_OUTPUT_BYTES + 1)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except PermissionError:
            hint = "Make it readable and report the attempt again."
            raise InputError(f"The output {path} cannot be read. {hint}") from None
    return outputs


def read_problem(paths: HandoutPaths) -> bytes:
    """Return the content of the problem file, or no bytes if there is none."""
    return _read_regular_file(paths.problem, limits.MAX_FINDINGS_BYTES)


def read_usage_file(path: str) -> Usage | None:
    """Return the usage that a worker wrote to `path`. Raises `InputError` if it is invalid."""
    if not (content := _read_regular_file(path, _MAX_USAGE_BYTES)).strip():
        return None
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    return parse_usage(fields, path)


def check_handed_inputs(paths: HandoutPaths) -> None:
    """Raise `AttemptFailedError` if a copied input no longer holds its pinned version."""
    if not os.path.isdir(paths.directory):
        return
    input_paths, copies = paths.list_inputs()
    for name, path in input_paths.items():
        if path in copies and os.path.isfile(path):
            version = hash_file(path)[1]
            if version != copies[path]:
                raise AttemptFailedError(
                    f"The worker edited its read-only input {name}: {copies[path][:12]} was "
                    f"handed out, and {path} is now {version[:12]}."
                )


def _read_regular_file(path: str, max_bytes: int) -> bytes:
    if os.path.islink(path) or not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        return file.read(max_bytes)
