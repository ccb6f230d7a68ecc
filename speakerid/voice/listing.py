"""The recordings that files, folders and sheets stand for."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from speakerid.errors import ManifestError
from speakerid.manifest import find_files, find_recordings
from speakerid.tables import read_table
from speakerid.voice.sheet import OTHER_NAMES, read_facts

# Workbooks are here so that they get the table reader's advice.
_SHEET_SUFFIXES = {".csv", ".tsv", ".txt", ".xls", ".xlsx"}


@dataclass(frozen=True)
class Entry:
    """One recording, with what its sheet says of the speaker."""

    file: str
    subject: str | None = None
    age: float | None = None
    """NaN for an empty cell, and None if the column is absent or all empty."""
    sex: str | None = None
    """Empty for an empty cell, and None as for `age`."""

    def lacks(self, fact: str) -> bool:
        """Say whether the "age" or the "sex" is unknown."""
        return not self.sex if fact == "sex" else self.age is None or math.isnan(self.age)


def list_recordings(sources: Sequence[str], *, facts: Sequence[str] = ()) -> list[Entry]:
    """Expand folders and sheets, in order. A sheet needs only a path column."""
    entries = []
    for source in sources:
        if os.path.isdir(source):  # noqa: PTH112 (Path("") would be the current folder)
            if not (files := find_recordings(Path(source))):
                raise ManifestError(f"{source}: there are no recordings in it")
            entries += [Entry(str(file)) for file in files]
        elif Path(source).suffix.lower() in _SHEET_SUFFIXES:
            entries += _rows(source, facts)
        else:
            entries.append(Entry(source))
    return entries


def _rows(sheet: str, facts: Sequence[str]) -> list[Entry]:
    records = read_table(
        sheet, required=("path",), optional=("subject", *facts), other_names=OTHER_NAMES
    )
    ages, sexes = read_facts(sheet, records)
    return [
        Entry(
            str(file),
            record.cells.get("subject"),
            ages[row] if ages else None,
            sexes[row] if sexes else None,
        )
        for row, (record, file) in enumerate(zip(records, find_files(sheet, records), strict=True))
    ]
