"""Files that appear whole or not at all, however the process ends."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from speakerid.scratch import scratch_folder

_SQLITE_ENDINGS = ("journal", "wal", "shm")


@contextmanager
def draft_of(path: Path, *, replace: bool) -> Iterator[Path]:
    """Yield an empty, private file, which takes the name `path` if the block ends well.

    Unless it may `replace` one, a file that is there before or after is a FileExistsError.
    """
    path = path.absolute()
    database, _, ending = path.name.rpartition("-")
    if database and ending in _SQLITE_ENDINGS and path.with_name(database).is_file():
        raise OSError(errno.EINVAL, f"SQLite keeps that name for {database}, and would delete it")
    if not replace:
        _check_free(path)
    with scratch_folder(path.parent) as folder:
        draft = folder / "draft"
        draft.touch(0o600)
        try:
            yield draft
            _sync(draft, os.O_RDWR)  # Or a power cut could leave the name on an empty file.
            if replace:
                draft.replace(path)
            else:
                _name_without_replacing(draft, path)
        finally:
            draft.unlink(missing_ok=True)  # Before the folder's lock goes, in case of a kill.
    with suppress(OSError):  # Windows cannot open a folder.
        _sync(path.parent, os.O_RDONLY)


def _name_without_replacing(draft: Path, path: Path) -> None:
    try:
        path.hardlink_to(draft)
    except OSError:
        # The name is taken, or the disk has no hard links, as on most memory sticks.
        _check_free(path)
        draft.rename(path)


def _check_free(path: Path) -> None:
    if os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, "it exists already", str(path))


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
