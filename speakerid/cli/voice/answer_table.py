"""`--csv`: the answers of `voice measure` and `voice classify` as a table."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from speakerid.errors import ManifestError, SettingsError
from speakerid.tables import read_header, write_table

csv_option = click.option(
    "--csv",
    "table",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the answers to this file, for a spreadsheet.",
)


def check_destination(table: Path) -> None:
    """Refuse a missing folder, and any file but earlier answers: it may be a sheet or a take."""
    if not table.absolute().parent.is_dir():
        raise SettingsError(f"{table}: there is no such folder")
    if table.is_dir() or (table.is_file() and table.stat().st_size):
        try:
            read_header(table, required=("file", "error"))
        except ManifestError:
            raise SettingsError(
                f"{table}: it is not a table of answers, so it will not be replaced"
            ) from None


def write_answers(table: Path, answers: Sequence[Mapping[str, Any]]) -> None:
    """Write a row for each answer, with a column for each label's probability."""
    rows = [_cells(answer) for answer in answers]
    columns = dict.fromkeys(name for row in rows for name in row if name != "error")
    header = [*columns, "error"]
    write_table(table, header, ([row.get(name) for name in header] for row in rows))


def _cells(answer: Mapping[str, Any]) -> dict[str, Any]:
    cells = dict(answer)
    cells |= {f"probability of {label}": p for label, p in cells.pop("probabilities", {}).items()}
    return {name: _rounded(x) if isinstance(x, float) else x for name, x in cells.items()}


def _rounded(number: float) -> float | None:
    return round(float(number), 6) if math.isfinite(number) else None
