"""Somewhere to keep a large change while it is worked out."""

import io
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from speakerid.errors import BankError

_IN_MEMORY = 32 * 2**20


class Spool:
    """A mapping from names to lists of bytes, whose values live in a file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[str, tuple[int, list[int]]] = {}

    def __setitem__(self, name: str, parts: Sequence[bytes]) -> None:
        with _as_bank_error():
            start = self._file.seek(0, io.SEEK_END)
            self._places[name] = start, [self._file.write(part) for part in parts]

    def __getitem__(self, name: str) -> list[bytes]:
        start, sizes = self._places[name]
        with _as_bank_error():
            self._file.seek(start)
            return [self._file.read(size) for size in sizes]

    def __delitem__(self, name: str) -> None:
        del self._places[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def copy(self) -> "Spool":
        """Return a spool that can be changed without changing this one. They share the file."""
        twin = Spool(self._file)
        twin._places = self._places.copy()
        return twin

    def count(self, name: str) -> int:
        """Return the length of a name's list."""
        return len(self._places[name][1])


@contextmanager
def open_spool(bank: Path | None) -> Iterator[Spool]:
    """Yield a spool that overflows into a private, nameless file beside a bank that is on disk."""
    file: IO[bytes] = io.BytesIO()
    if bank:
        file = tempfile.SpooledTemporaryFile(_IN_MEMORY, dir=str(bank.parent))  # noqa: SIM115
    try:
        yield Spool(file)
    finally:
        # On a full disk, closing fails to flush bytes that nobody wants any more.
        with suppress(OSError):
            file.close()


@contextmanager
def _as_bank_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BankError(f"cannot write beside the bank: {error.strerror}") from None
