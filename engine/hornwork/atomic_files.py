"""Replaces a file so that a reader sees its old or its new content, and never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def replace_atomically(path: str, suffix: str = "") -> Iterator[str]:
    """Yield a path `.NAME.*` to write, then rename it to `path`. An error removes it instead.

    Writers that share no lock must each give a unique `suffix`.
    """
    directory, slash, name = path.rpartition("/")
    temporary_path = f"{directory}{slash}.{name[:50]}.hornwork-tmp{suffix}"
    try:
        yield temporary_path
        os.replace(temporary_path, path)
    except Exception:
        with suppress(OSError):
            os.unlink(temporary_path)
        raise
