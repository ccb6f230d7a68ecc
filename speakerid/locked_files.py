"""The banks that this process has open, which nothing but SQLite may open a second time.

On POSIX, closing any descriptor of a file drops all of the process's locks on it, and then two
writers may meet. See section 2.2 of https://www.sqlite.org/howtocorrupt.html.
"""

import os
import weakref
from collections.abc import Callable

_INODES: list[tuple[int, int]] = []


def mark_locked(status: os.stat_result, *, owner: object) -> Callable[[], object]:
    """Count a file as locked until the function that is returned is called, or `owner` is gone."""
    inode = status.st_dev, status.st_ino
    _INODES.append(inode)
    return weakref.finalize(owner, _INODES.remove, inode)


def is_locked(status: os.stat_result) -> bool:
    """Say whether opening and closing this file, under any name, would drop a bank's locks."""
    return os.name == "posix" and (status.st_dev, status.st_ino) in _INODES
