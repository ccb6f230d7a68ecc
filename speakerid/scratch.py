"""Temporary folders that do not outlive a killed process for long."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

_PREFIX = ".speakerid-scratch-"
_LOCK = ".lock"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a private folder in `parent`, after clearing those that dead processes left there."""
    parent = parent.absolute()
    for earlier in parent.glob(f"{_PREFIX}*"):
        if _is_abandoned(earlier):
            shutil.rmtree(earlier, ignore_errors=True)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent, ignore_cleanup_errors=True) as name,
        # SQLite's lock is portable, and ends with the process however that ends.
        closing(sqlite3.connect(Path(name, _LOCK))) as lock,
    ):
        with suppress(sqlite3.Error):  # On a disk without locks, the folder is just never cleared.
            lock.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA user_version = 1")
        yield Path(name)


def _is_abandoned(folder: Path) -> bool:
    """Say whether its owner took the lock and has let it go."""
    address = f"{(folder / _LOCK).as_uri()}?mode=rw"
    try:
        with closing(sqlite3.connect(address, uri=True, timeout=0)) as lock:
            return lock.execute("PRAGMA user_version").fetchone() == (1,)
    except sqlite3.Error:
        return False
