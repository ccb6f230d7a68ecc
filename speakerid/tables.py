"""Tables as people save them from a spreadsheet, and as a spreadsheet opens them."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from speakerid.errors import ManifestError

MAX_BYTES = 256 * 2**20
MAX_LINES = 2_000_000
MAX_LINE_LENGTH = 100_000
HEADER_WITHIN = 50
"""The lines, titles and empty ones included, that are searched for the header."""

_SEPARATORS = ",;\t|"
_PADDING = " \t\r\n\u00a0\u2007\u200b\u202f\u3000\ufeff"
_LONG_LINE = re.compile(rf"^.{{{MAX_LINE_LENGTH + 1}}}", re.MULTILINE)
_DECIMAL = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,2})?")
_ROUNDED_BY_SPREADSHEET = re.compile(r"\d([.,]\d+)?E\+\d+")
_FORMULA_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!)")
# Text that a spreadsheet would run as a formula, or rewrite as a number, date, time or truth value.
_NEEDS_GUARD = re.compile(
    r"""'*(?: \s*[-=+@＝＋－＠].* | [\t\r].*
            | (?![1-9]\d{0,10}\Z|0\Z) [ ($]*\d[-\d\ .,/:%)]*(?:e[-+]?\d+)?
            | (?:\d+[-\ ]?)?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-\ ]?\d+
            | true | false )""",  # noqa: RUF001
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Record:
    """One row of a table."""

    line: int
    """Where the row starts in the file, from 1."""
    cells: Mapping[str, str]
    """Trimmed text for each wanted column that the table has. Optional cells may be empty."""


def read_table(
    path: str | os.PathLike[str],
    *,
    required: Sequence[str],
    optional: Sequence[str] = (),
    other_names: Mapping[str, Sequence[str]] | None = None,
) -> list[Record]:
    """Read the named columns, given in lower case, of a UTF-8 table with at least one row.

    The separator is the one under which some early line names every required column. Cells stay
    text. An optional column that is absent is looked for under its `other_names`. Raises
    ManifestError with the file, the line and the cause.
    """
    try:
        lines = io.StringIO(_read_text(Path(path)))
        header_line, separator, header = _find_header(lines, required, optional)
        columns = find_columns(header, (*required, *optional), other_names or {})
        records = [
            _record(line, row, columns, required)
            for line, row in _rows(lines, separator, header, start=header_line + 1)
        ]
    except ManifestError as error:
        raise ManifestError(f"{path}: {error}") from None
    if not records:
        raise ManifestError(f"{path}: there are no rows below the header on line {header_line}")
    return records


def read_header(path: str | os.PathLike[str], *, required: Sequence[str]) -> list[str]:
    """Return a table's column names, in lower case."""
    try:
        return _find_header(io.StringIO(_read_text(Path(path))), required, ())[2]
    except ManifestError as error:
        raise ManifestError(f"{path}: {error}") from None


def find_columns(
    header: Sequence[str], wanted: Sequence[str], other_names: Mapping[str, Sequence[str]]
) -> dict[str, int]:
    """Return the place of each wanted column that a header has. Its own name counts first."""
    columns = {}
    for name in wanted:
        if found := [one for one in (name, *other_names.get(name, ())) if one in header]:
            columns[name] = header.index(found[0])
    return columns


def check_identifiers(path: str | os.PathLike[str], records: Iterable[Record], column: str) -> None:
    """Refuse ids that a spreadsheet has rounded, or that may be two spellings of one id."""
    first_lines: dict[str, int] = {}
    for record in records:
        first_lines.setdefault(record.cells.get(column, ""), record.line)
    spellings: dict[str, str] = {}
    for text, line in first_lines.items():
        if _ROUNDED_BY_SPREADSHEET.fullmatch(text):
            raise ManifestError(
                f"{path}: line {line}: the {column} {text!r} was rounded by a spreadsheet; "
                "format the column as text and enter the ids again"
            )
        words = unicodedata.normalize("NFKC", text).casefold().rstrip(".").split()
        plain = re.sub(r"\A0*([1-9]\d*|0)([.,]0+)?\Z", r"\1", " ".join(words))
        other = spellings.setdefault(plain, text)
        if other != text:
            raise ManifestError(
                f"{path}: line {line}: the {column} {text!r} is {other!r} on line "
                f"{first_lines[other]}; use one spelling, or make the two differ more"
            )


def parse_number(text: str) -> float | None:
    """Return a cell's value, with a point or a comma as the decimal mark; None if it has none."""
    return float(text.replace(",", ".")) if _DECIMAL.fullmatch(text) else None


def write_table(
    path: str | os.PathLike[str], header: Sequence[str], rows: Iterable[Iterable[object]]
) -> None:
    """Write CSV in which every `str` stays text when a spreadsheet opens it.

    Text that would be run or rewritten gets a leading apostrophe, which `read_table` removes.
    """
    # Excel needs the byte-order mark to read UTF-8.
    with Path(path).open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_guarded, header))
        writer.writerows(map(_guarded, row) for row in rows)


def _guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _NEEDS_GUARD.fullmatch(cell) else cell


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ManifestError(f"it is larger than the limit of {MAX_BYTES >> 20} MB")
        if path.is_char_device() or path.is_fifo():  # Either may never end.
            raise ManifestError("it is a device or a pipe, not a file")
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ManifestError(
            f'line {line} is not UTF-8 text; in Excel, choose Save As and then "CSV UTF-8"'
        ) from None
    except OSError as error:
        raise ManifestError(f"it cannot be read ({error.strerror})") from None
    if "\0" in text:
        raise ManifestError('it is not UTF-8 text; in Excel, choose Save As and then "CSV UTF-8"')
    if text.count("\n") > MAX_LINES:
        raise ManifestError(f"it has more than the limit of {MAX_LINES:,} lines")
    if long_line := _LONG_LINE.search(text):
        line = text.count("\n", 0, long_line.start()) + 1
        raise ManifestError(f"line {line} is past the limit of {MAX_LINE_LENGTH:,} characters")
    return text


def _find_header(
    lines: Iterator[str], required: Sequence[str], optional: Sequence[str]
) -> tuple[int, str, list[str]]:
    """Consume the lines up to the header. Return its line, the separator and the column names."""
    wanted = {*required, *optional}
    nearest: tuple[int, int, list[str]] = (-1, 0, [])
    for line, text in enumerate(islice(lines, HEADER_WITHIN), 1):
        readings = {
            separator: _column_names(
                next(csv.reader([text], delimiter=separator, skipinitialspace=True))
            )
            for separator in _SEPARATORS
        }
        separator = max(readings, key=lambda s: len(wanted.intersection(readings[s])))
        names = readings[separator]
        if set(required) <= set(names):
            if repeated := sorted(name for name in wanted if names.count(name) > 1):
                raise ManifestError(f"line {line}: there are two columns named {repeated[0]!r}")
            return line, separator, names
        if any(names) and (found := len(wanted.intersection(names))) > nearest[0]:
            nearest = (found, line, names)
    _, line, names = nearest
    if not line:
        raise ManifestError(f"it has no header; the first row must name {', '.join(required)}")
    missing = " or ".join(repr(name) for name in required if name not in names)
    raise ManifestError(
        f"no column is named {missing}; the header must name {', '.join(required)}, "
        f"and line {line} has {', '.join(names)[:200]!r}"
    )


def _column_names(row: Sequence[str]) -> list[str]:
    return [cell.strip(_PADDING).casefold() for cell in row]


def _rows(
    lines: Iterator[str], separator: str, header: list[str], *, start: int
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that holds data, with the line on which it starts."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = start
    try:
        for row in reader:
            names = _column_names(row)
            if any(names[len(header) :]):
                raise ManifestError(
                    f"line {line} has more cells than the header; "
                    f"put double quotes around a cell that contains {separator!r}"
                )
            # Tables that were pasted together repeat their header.
            if any(names) and names != header:
                yield line, row
            line = start + reader.line_num
    except csv.Error:
        raise ManifestError(
            f"line {line}: a double quote is not closed, or text follows its closing quote"
        ) from None


def _record(line: int, row: list[str], columns: dict[str, int], required: Sequence[str]) -> Record:
    cells = {}
    for name, index in columns.items():
        text = row[index].strip(_PADDING) if index < len(row) else ""
        if text.startswith("'") and _NEEDS_GUARD.fullmatch(text, 1):
            text = text[1:]
        elif text.startswith('="') and text.endswith('"'):  # How exports keep leading zeros.
            text = text[2:-1]
        if "\n" in text:
            raise ManifestError(
                f"line {line}: the {name} runs over several lines; check its quotes"
            )
        if name in required and not text:
            raise ManifestError(f"line {line}: the {name} is empty")
        if name in required and _FORMULA_ERROR.fullmatch(text):
            raise ManifestError(f"line {line}: the {name} is the spreadsheet error {text}")
        # macOS decomposes Hangul and accents. A path keeps its spelling, which the disk may need.
        cells[name] = text if name == "path" else unicodedata.normalize("NFC", text)
    return Record(line, cells)
