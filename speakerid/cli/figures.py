"""An experiment's figures as a compact table."""

import click
from rich.cells import cell_len

from speakerid.cli.output import safe
from speakerid.experiments.results import CLEAN, Result
from speakerid.experiments.scenarios.run import ScenarioResult
from speakerid.reporting.metrics import Estimate

_COLUMNS = {
    "identification_error": ("ident.", "error"),
    "eer": ("", "EER"),
    "unscored_tests": ("unscored", "tests"),
    "scored_identification_error": ("scored", "error"),
    "scored_eer": ("scored", "EER"),
    "true_speakers_accepted": ("true", "accepted"),
    "impostors_accepted": ("impostors", "accepted"),
    "wrong_phrases_accepted": ("wrong words", "accepted"),
    "correctly_named": ("rightly", "named"),
    "strangers_named": ("strangers", "named"),
    "min_dcf": ("minDCF", "x 100"),
    "cllr": ("Cllr", "x 100"),
}
_SCENARIO_COLUMNS = {
    "true_speakers_accepted": ("true", "accepted"),
    "impostors_accepted": ("impostors", "at 1%"),
    "impostors_accepted_strictly": ("impostors", "at 0.1%"),
    "strangers_named": ("strangers", "named"),
    "strangers_told_wrong_phrase": ("told wrong", "phrase"),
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
    measured = result.measured()
    for field, heading in _COLUMNS.items():
        if field in measured:
            columns.append([*heading, *(_cell(getattr(figures, field)) for _, figures in runs)])
    _print_columns(columns)

    if "unscored_tests" in measured:
        click.echo(
            "\nUnscored tests are a count: rows with no usable speech, or whose speaker has no\n"
            'take to compare them with. They count as errors, except in the two "scored" columns.',
            err=True,
        )


def print_scenarios(result: ScenarioResult) -> None:
    """Print a line for each scenario, in percent."""
    columns = [["percent", "scenario", *result.scenarios]]
    for field, heading in _SCENARIO_COLUMNS.items():
        columns.append([*heading, *(_cell(getattr(x, field)) for x in result.scenarios.values())])
    _print_columns(columns)
    if result.growth:
        click.echo(f"\nThe largest step as a bank grew was {100 * result.largest_step:.1f} points.")


def _print_columns(columns: list[list[str]]) -> None:
    widths = [max(map(cell_len, column)) for column in columns]
    for label, *cells in zip(*columns, strict=True):
        padding = " " * (widths[0] - cell_len(label))
        click.echo("  ".join([label + padding, *map(str.rjust, cells, widths[1:])]))


def _cell(figure: Estimate | int | None) -> str:
    if isinstance(figure, Estimate):
        return f"{100 * figure.value:.2f}"
    return "-" if figure is None else str(figure)
