"""An experiment's figures as a compact table."""

import click
from rich.cells import cell_len

from speakerid.cli.output import safe
from speakerid.experiments.results import CLEAN, Result

_COLUMNS = {
    "identification_error": ("ident.", "error"),
    "eer": ("", "EER"),
    "true_speakers_accepted": ("verify:", "true"),
    "impostors_accepted": ("", "impostor"),
    "wrong_phrases_accepted": ("wrong", "phrase"),
    "correctly_named": ("identify:", "right"),
    "strangers_named": ("", "stranger"),
}


def print_figures(result: Result) -> None:
    """Print a line for each run, in percent, leaving out columns that no run measured."""
    runs = [
        (safe(system.label) if run == CLEAN else f"  {run}", figures)
        for system in result.systems
        for run, figures in system.runs.items()
    ]
    columns = [["", "percent", *(label for label, _ in runs)]]
    for field, heading in _COLUMNS.items():
        estimates = [getattr(figures, field) for _, figures in runs]
        if any(estimates):
            columns.append([*heading, *(f"{100 * e.value:.2f}" if e else "-" for e in estimates)])
    widths = [max(map(cell_len, column)) for column in columns]
    for label, *cells in zip(*columns, strict=True):
        padding = " " * (widths[0] - cell_len(label))
        click.echo("  ".join([label + padding, *map(str.rjust, cells, widths[1:])]))
