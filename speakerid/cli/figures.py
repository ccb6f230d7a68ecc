"""An experiment's figures as a compact table."""

import click
from rich.cells import cell_len

from speakerid.cli.output import safe
from speakerid.experiments.results import CLEAN, Result

_COLUMNS = {
    "identification_error": ("ident.", "error"),
    "eer": ("", "EER"),
    "true_speakers_accepted": ("true", "accepted"),
    "impostors_accepted": ("impostors", "accepted"),
    "wrong_phrases_accepted": ("wrong words", "accepted"),
    "correctly_named": ("rightly", "named"),
    "strangers_named": ("strangers", "named"),
}


def print_figures(result: Result) -> None:
    """Print a line for each run, in percent, leaving out columns that no run measured."""
    runs = [
        (safe(system.label) if run == CLEAN else f"  {run}", figures)
        for system in result.systems
        for run, figures in system.runs.items()
    ]
    sweep = result.spec.sweep
    columns = [
        [
            "percent",
            f"system ({safe(sweep.heading)})" if sweep else "system",
            *(label for label, _ in runs),
        ]
    ]
    for field, heading in _COLUMNS.items():
        estimates = [getattr(figures, field) for _, figures in runs]
        if any(estimates):
            columns.append([*heading, *(f"{100 * e.value:.2f}" if e else "-" for e in estimates)])
    widths = [max(map(cell_len, column)) for column in columns]
    for label, *cells in zip(*columns, strict=True):
        padding = " " * (widths[0] - cell_len(label))
        click.echo("  ".join([label + padding, *map(str.rjust, cells, widths[1:])]))

    unscored = max(system.runs[CLEAN].unscored for system in result.systems)
    left_out = max(len(system.not_enrolled) for system in result.systems)
    if unscored or left_out:
        click.echo(
            f"Probes with nothing to score: {unscored}. Speakers with no usable take: {left_out}. "
            "Both count as errors and rejections.",
            err=True,
        )
