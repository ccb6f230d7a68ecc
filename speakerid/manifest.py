"""Lists of recordings: a table, or a folder for each speaker."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from speakerid.tables import Record, read_table

ROLES = ("enroll", "test", "stranger", "wrong_phrase")


@dataclass(frozen=True, slots=True)
class Row:
    """One recording and who speaks in it."""

    path: Path
    speaker: str
    role: str | None = None
    session: str | None = None
    phrase: str | None = None
    line: int = 0
    """Its line in the table, or 0 if it was found in a folder."""


def read_manifest(path: str | os.PathLike[str]) -> list[Row]:
    path = Path(path)
    if path.is_dir():
        return [Row(file, file.parent.name) for file in sorted(path.glob("*/*"))]
    records = read_table(path, required=("path", "speaker"), optional=("role", "session", "phrase"))
    return [
        Row(
            file,
            r.cells["speaker"],
            *(r.cells.get(c) or None for c in ("role", "session", "phrase")),
            r.line,
        )
        for r, file in zip(records, find_files(path, records), strict=True)
    ]


def find_files(table: str | os.PathLike[str], records: Sequence[Record]) -> list[Path]:
    return [Path(table).absolute().parent / record.cells["path"] for record in records]
