"""Writes, syncs and removes files. No function here follows a symbolic link."""

import fcntl
import io
import os
import stat
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from hornwork.atomic_files import replace_atomically
from hornwork.store.digests import UNKNOWN_SIGNATURE, DigestCache

_MIN_PARALLEL_FSYNCS, _FSYNC_THREAD_COUNT = 100, 16
# Prefixes of file system types in /proc/self/mountinfo.
_NETWORK_FILE_SYSTEMS = (
    *(b"nfs", b"cifs", b"smb", b"9p", b"afs", b"ceph", b"lustre", b"gpfs", b"beegfs"),
    *(b"virtiofs", b"vboxsf", b"fuse."),
)


def is_network_path(path: str) -> bool:
    """Return whether other machines may share the file at `path`. False where that is unknown."""
    with suppress(OSError), open("/proc/self/mountinfo", "rb") as mounts:
        device = os.stat(path).st_dev
        device_field = b"%d:%d" % (os.major(device), os.minor(device))
        for line in mounts:
            if line.split(b" ", 3)[2] == device_field:
                return line.partition(b" - ")[2].startswith(_NETWORK_FILE_SYSTEMS)
    return False


def remove_path(path: str) -> None:
    """Remove the file, link or directory tree at `path`, if there is one."""
    try:
        is_directory = stat.S_ISDIR(os.lstat(path).st_mode)
    except FileNotFoundError:
        return
    if not is_directory:
        os.unlink(path)
        return
    import shutil

    try:
        shutil.rmtree(path)
    except PermissionError:
        # Some tools leave read-only directories in a workspace.
        os.chmod(path, 0o700)
        for parent, names, _ in os.walk(path):
            for child in (os.path.join(parent, name) for name in names):
                if not os.path.islink(child):
                    os.chmod(child, 0o700)
        shutil.rmtree(path)


def ensure_directory(path: str) -> None:
    """Make `path` a directory, replacing a file or a link if there is one."""
    with suppress(FileNotFoundError):
        if stat.S_ISDIR(os.lstat(path).st_mode):
            return
        os.unlink(path)
    os.mkdir(path)


def write_new_file(path: str, content: bytes) -> None:
    """Create `path` with `content`. Raises `FileExistsError` if it exists."""
    with open(path, "xb", buffering=io.DEFAULT_BUFFER_SIZE) as file:
        file.write(content)


def write_atomically(path: str, content: bytes) -> None:
    """Replace `path`, so that a reader sees the old or the new content."""
    try:
        with replace_atomically(path) as temporary_path:
            try:
                write_new_file(temporary_path, content)
            except FileExistsError:
                # A killed write left it.
                remove_path(temporary_path)
                write_new_file(temporary_path, content)
    except IsADirectoryError:
        remove_path(path)
        write_atomically(path, content)


def fsync_paths(paths: Sequence[str]) -> None:
    """Make each file or directory in `paths` durable."""
    if len(paths) < _MIN_PARALLEL_FSYNCS:
        for path in paths:
            _fsync_path(path)
        return
    from concurrent.futures import ThreadPoolExecutor

    # A file system serves concurrent syncs with one journal commit.
    with ThreadPoolExecutor(_FSYNC_THREAD_COUNT) as pool:
        list(pool.map(_fsync_path, paths))


def _fsync_path(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        # On macOS, `fsync` leaves the data in the drive's cache. Some file systems lack the
        # stronger call, and there `fsync` is all that is available.
        if (full_fsync := getattr(fcntl, "F_FULLFSYNC", None)) is not None:
            with suppress(OSError):
                fcntl.fcntl(descriptor, full_fsync)
                return
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def mirror_directory(
    root: str,
    expected_versions: Mapping[str, str],
    digests: DigestCache,
    read_version: Callable[[str], bytes],
) -> None:
    """Make `root` hold the expected version at each relative path, and nothing else."""
    ensure_directory(root)
    expected_directories = {""}
    for directory in {path.rpartition("/")[0] for path in expected_versions}:
        while directory not in expected_directories:
            expected_directories.add(directory)
            directory = directory.rpartition("/")[0]
    up_to_date, pending_directories = set(), [root]
    while pending_directories:
        with os.scandir(pending_directories.pop()) as listing:
            entries = list(listing)
        for entry in entries:
            name = entry.path[len(root) + 1 :]
            if name in expected_directories and entry.is_dir(follow_symlinks=False):
                pending_directories.append(entry.path)
            elif name not in expected_versions or not entry.is_file(follow_symlinks=False):
                remove_path(entry.path)
            elif digests.get_digest(name, entry.path, entry.stat()) == expected_versions[name]:
                up_to_date.add(name)
            else:
                # Remove it first: if the expected version is corrupt, no stale file remains.
                os.unlink(entry.path)
    missing_names = [name for name in expected_versions if name not in up_to_date]
    for directory in {name.rpartition("/")[0] for name in missing_names}:
        os.makedirs(f"{root}/{directory}", exist_ok=True)
    for name in missing_names:
        write_atomically(f"{root}/{name}", read_version(expected_versions[name]))
        digests.store_entry(name, (UNKNOWN_SIGNATURE, expected_versions[name]))
