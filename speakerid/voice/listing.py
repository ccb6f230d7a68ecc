"""The recordings that files, folders and sheets stand for."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from speakerid.errors import ManifestError
from speakerid.manifest import find_files, find_recordings
from speakerid.tables import Record, parse_number, read_table
from speakerid.voice.facts import INPUTS, is_unknown
from speakerid.voice.sheet import OTHER_NAMES, read_facts

# Workbooks are here so that they get the table reader's advice.
_SHEET_SUFFIXES = {".csv", ".tsv", ".txt", ".xls", ".xlsx"}


@dataclass(frozen=True)
class Entry:
    """One recording, with what its sheet says of the speaker."""

    file: str
    columns: dict[str, str | float | None] = field(default_factory=dict)
    """The sheet's subject, label, age and sex as they were typed, to be copied to the answer."""
    age: float | None = None
    """NaN for an empty cell, and None if the column is absent or all empty."""
    sex: str | None = None
    """Empty for an empty cell, and None as for `age`."""

    def lacks(self, fact: str) -> bool:
        """Say whether the "age" or the "sex" is unknown."""
        return not self.sex if fact == "sex" else self.age is None or math.isnan(self.age)


def list_recordings(
    sources: Sequence[str],
    *,
    facts: Sequence[str] = (),
    label_as: str = "label",
    headerless: bool = False,
) -> list[Entry]:
    """Expand folders and sheets, in order. A sheet needs only a path column.

    Only the `facts` that a model will use are checked. The label is copied under `label_as`.
    With `headerless`, files in a folder that are named as telephone systems name theirs count too.
    """
    entries = []
    for source in sources:
        if os.path.isdir(source):  # noqa: PTH112 (Path("") would be the current folder)
            if not (files := find_recordings(Path(source), headerless=headerless)):
                raise ManifestError(f"{source}: there are no recordings in it")
            entries += [Entry(str(file)) for file in files]
        elif Path(source).suffix.lower() in _SHEET_SUFFIXES:
            entries += _rows(source, facts, label_as)
        else:
            entries.append(Entry(source))
    return entries


def _rows(sheet: str, facts: Sequence[str], label_as: str) -> list[Entry]:
    records = read_table(
        sheet, required=("path",), optional=("subject", "label", *INPUTS), other_names=OTHER_NAMES
    )
    ages, sexes = read_facts(sheet, records, facts)
    return [
        Entry(
            str(file),
            _columns(record, label_as),
            ages[row] if ages else None,
            sexes[row] if sexes else None,
        )
        for row, (record, file) in enumerate(zip(records, find_files(sheet, records), strict=True))
    ]


def _columns(record: Record, label_as: str) -> dict[str, str | float | None]:
    columns: dict[str, str | float | None] = {
        label_as if name == "label" else name: text
        for name, text in record.cells.items()
        if name != "path"
    }
    if (age := record.cells.get("age")) is not None:  # A spreadsheet must take it for a number.
        columns["age"] = None if is_unknown(age) else parse_number(age) or age
    return columns
