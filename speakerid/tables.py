"""Tables as people save them from a spreadsheet."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from speakerid.errors import ManifestError

MAX_BYTES = 128 * 2**20
MAX_ROWS = 1_000_000
MAX_COLUMNS = 1_000
HEADER_WITHIN = 50
"""The most rows, titles and empty ones included, that are searched for the header."""

_SEPARATORS = ",;\t|"
_SHOWN = 20


@dataclass(frozen=True, slots=True)
class Record:
    """One row of a table."""

    line: int
    """Where the row starts in the file, from 1."""
    cells: Mapping[str, str]
    """Trimmed text for each wanted column that the table has. Optional cells may be empty."""


def read_table(
    path: str | os.PathLike[str], *, required: Sequence[str], optional: Sequence[str] = ()
) -> list[Record]:
    """Read the named columns of a UTF-8 table. Column names are given in lower case."""
    path = Path(path)
    text = path.read_text("utf-8-sig")
    reader = csv.DictReader(io.StringIO(text))
    return [
        Record(reader.line_num, {c: row[c].strip() for c in (*required, *optional) if c in row})
        for row in reader
    ]
