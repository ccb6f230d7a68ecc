"""What commands print: results on standard output, progress and messages on standard error."""

import dataclasses
import json
import math
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import click

from speakerid.progress import Progress

NO_MATCH = 1
ERROR = 2

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON for programs.")

# Controls, line separators, marks that reorder text, and the bytes of an undecodable file name.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: object) -> str:
    """Return one line that a terminal shows and does not obey."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def print_error(error: object) -> None:
    """Print an error of one or more lines."""
    click.echo("Error: " + "\n".join(map(safe, str(error).split("\n"))), err=True)


def print_json(value: object) -> None:
    """Print one line of JSON. Takes dataclasses, arrays and paths; NaN and infinity become null."""
    click.echo(json.dumps(_plain(value)))


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value


@contextmanager
def progress(*, quiet_if_piped: bool = False) -> Iterator[Progress]:
    """Yield `report(stage, done, total)`: a bar on a terminal, else one line for each stage."""
    if not sys.stderr.isatty():
        announced: set[str] = set()

        def announce(stage: str, done: int, total: int) -> None:
            if not quiet_if_piped and stage not in announced:
                announced.add(stage)
                click.echo(f"{safe(stage)} ({total})", err=True)

        yield announce
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress as Bars
    from rich.progress import TaskID

    with Bars(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        tasks: dict[str, TaskID] = {}

        def advance(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(escape(safe(stage)))
            bars.update(tasks[stage], completed=done, total=total)

        yield advance
