"""Label sheets: a row for each recording, with its label and who spoke it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from speakerid.audio import Recording
from speakerid.errors import AudioError, ManifestError, SettingsError
from speakerid.manifest import find_files, fingerprint
from speakerid.tables import (
    Record,
    check_identifiers,
    find_columns,
    parse_number,
    read_header,
    read_table,
)
from speakerid.voice.facts import INPUTS, age_of, is_unknown, sex_of

Value = TypeVar("Value")
AsRecording = Callable[[Path], Recording]
"""How a path is to be read, such as `partial(RawAudio, encoding="mulaw", rate=8000)`."""

# Listed in full, because a pattern would take "age (months)" or "age at onset" as well.
OTHER_NAMES = {
    "age": (
        *("age (years)", "age(years)", "age [years]", "age (yrs)", "age (y)", "age in years"),
        *("age_years", "alter", "나이", "연령"),
    ),
    "sex": (
        "gender",
        "sex (f/m)",
        "sex (m/f)",
        "gender (f/m)",
        "gender (m/f)",
        "geschlecht",
        "성별",
    ),
}
_REQUIRED = ("path", "label", "subject")


@dataclass(frozen=True)
class Sheet:
    """One entry of each list for each recording."""

    paths: list[Path]
    labels: list[str]
    subjects: list[str]
    ages: list[float] | None = None
    """NaN where unknown, and None if no age is known or none was asked for."""
    sexes: list[str] | None = None
    """Each is "f", "m" or "" for neither or unknown. None as for `ages`."""


def read_sheet(
    path: str | os.PathLike[str],
    *,
    facts: Sequence[str] = INPUTS,
    needed: Sequence[str] = (),
    as_recording: AsRecording = Path,
) -> Sheet:
    """Read the columns path, label and subject, and those of `facts` that the sheet has.

    Raises ManifestError with the lines at fault, and lists every missing or unreadable file. It
    is also raised if the sheet lacks one of the facts that are `needed`.
    """
    records = read_table(path, required=_REQUIRED, optional=facts, other_names=OTHER_NAMES)
    check_identifiers(path, records, "subject")
    check_identifiers(path, records, "label")
    for record in records:
        if (label := record.cells["label"]).casefold() != "none" and is_unknown(label):
            raise ManifestError(
                f"{path}: line {record.line}: the label {label!r} stands for a missing one; "
                "label the recording or leave it out"
            )
    ages, sexes = read_facts(path, records, facts)
    for name, values in (("age", ages), ("sex", sexes)):
        if name in needed and values is None:
            raise ManifestError(f"{path}: it has no {name} column, or the column is empty")
    files = find_files(path, records)
    _check_recordings(path, records, files, as_recording)
    labels, subjects = ([record.cells[name] for record in records] for name in ("label", "subject"))
    return Sheet(files, labels, subjects, ages, sexes)


def ignored_columns(path: str | os.PathLike[str]) -> list[str]:
    """Return the names of the columns that `read_sheet` has no use for."""
    header = read_header(path, required=_REQUIRED)
    used = find_columns(header, (*_REQUIRED, *INPUTS), OTHER_NAMES).values()
    return [name for place, name in enumerate(header) if name and place not in used]


def read_facts(
    path: str | os.PathLike[str], records: list[Record], facts: Sequence[str]
) -> tuple[list[float] | None, list[str] | None]:
    """Return the rows' ages and sexes, as `Sheet` has them."""
    ages = _column(path, records, "age", _age) if "age" in facts else None
    return ages, _column(path, records, "sex", sex_of) if "sex" in facts else None


def _age(text: str) -> float:
    return age_of(parse_number(text) or text)


def _column(
    path: str | os.PathLike[str], records: list[Record], name: str, parse: Callable[[str], Value]
) -> list[Value] | None:
    if all(is_unknown(record.cells.get(name, "")) for record in records):
        return None
    values = []
    for record in records:
        try:
            values.append(parse(record.cells[name]))
        except SettingsError as error:
            raise ManifestError(f"{path}: line {record.line}: {error}") from None
    return values


def _check_recordings(
    path: str | os.PathLike[str],
    records: list[Record],
    files: list[Path],
    as_recording: AsRecording,
) -> None:
    """A recording listed twice could fall on both sides of a split, under two subjects."""
    first_lines: dict[bytes | Path, int] = {}
    faults = []
    for record, file in zip(records, files, strict=True):
        try:
            first = first_lines.setdefault(fingerprint(file, as_recording), record.line)
        except AudioError as error:
            faults.append(f"\n  line {record.line}: {error}")
            continue
        if first != record.line:
            faults.append(f"\n  line {record.line}: it is the same recording as line {first}")
    if faults:
        raise ManifestError(f"{path}: correct or remove these rows:{''.join(faults)}")
