"""Writes a hand-out's directory. It needs no session, so a worker's thread may call it."""

import os

from hornwork.executor.in_memory_handout import InMemoryHandout
from hornwork.executor.prompt import render_prompt
from hornwork.store import filesystem

_READ_ONLY_MODE = 0o444


def write_handout_directory(handout: InMemoryHandout, *, overwrite: bool = True) -> list[str]:
    """Write the prompt and the copied files, and return the paths that a caller may fsync.

    Outputs and the workspace are never touched. Without `overwrite`, an existing copy is kept,
    so that a running worker's edit to it is still detected when the attempt closes.
    """
    prompt = str(handout.prompt)
    root, contents = os.path.dirname(prompt), handout.contents
    directories = {root}
    for path in contents:
        while (path := os.path.dirname(path)) not in directories:
            directories.add(path)
    is_new = not os.path.lexists(root)
    filesystem.ensure_directory(os.path.dirname(root))
    make_directory = os.mkdir if is_new else filesystem.ensure_directory
    for directory in (*sorted(directories), str(handout.workspace), f"{root}/outputs"):
        make_directory(directory)
    write_file = filesystem.write_new_file if is_new else filesystem.write_atomically
    written = [prompt, *directories]
    editable = set(map(str, handout.previous.values()))
    for path, content in contents.items():
        if is_new or overwrite or not os.path.exists(path):
            write_file(path, content)
            written.append(path)
            if path not in editable:
                os.chmod(path, _READ_ONLY_MODE)
    write_file(prompt, render_prompt(handout))
    return written
