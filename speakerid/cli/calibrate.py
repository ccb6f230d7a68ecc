"""`speakerid calibrate`."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from speakerid.cli.arguments import bank_argument, embedder_option, open_bank
from speakerid.cli.output import json_option, print_json, progress, safe

if TYPE_CHECKING:
    from speakerid.bank.calibrating import HeldOutRates


@click.command()
@bank_argument
@click.argument("manifest", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Show the rates, and change nothing.")
@click.option("--undo", is_flag=True, help="Go back to the shipped calibration.")
@embedder_option
@json_option
def calibrate(
    bank_path: Path,
    manifest: Path | None,
    dry_run: bool,
    undo: bool,
    embedder: str | None,
    as_json: bool,
) -> None:
    """Fit BANK's thresholds to labelled recordings from your own devices.

    MANIFEST is as for an experiment, with 20 or more people who say the same phrase. They need not
    be enrolled, and the bank keeps nothing of them.
    """
    if undo == bool(manifest) or (undo and dry_run):
        raise click.UsageError("Give either a MANIFEST or --undo alone.")
    with open_bank(bank_path, embedder) as bank:
        if manifest is None:
            undone = bank.undo_calibration()
            if as_json:
                print_json({"undone": undone})
            else:
                since = "now" if undone else "already"
                click.echo(f"{safe(bank_path)} {since} has the shipped calibration.")
            return
        takes, tests = _read(manifest)
        with progress() as report:
            rates = bank.calibrate(takes, tests, dry_run=dry_run, progress=report)
    if as_json:
        print_json({"changed": not dry_run, "banks": rates})
        return
    _print(rates)
    click.echo(
        "Nothing was changed." if dry_run else f"Calibrated {safe(bank_path)}; --undo goes back."
    )


def _read(manifest: Path) -> tuple[dict[str, list[Path]], dict[str, list[Path]]]:
    from speakerid.executor import Executor
    from speakerid.experiments.protocol import Protocol
    from speakerid.experiments.runner import Runner
    from speakerid.manifest import read_manifest
    from speakerid.progress import quietly

    protocol = Protocol.from_rows(read_manifest(manifest), enroll_sessions=1, enroll_takes=5)
    click.echo(safe(protocol.describe()), err=True)
    Runner(protocol, Executor(), quietly).check_recordings()
    tests = defaultdict(list)
    for row in protocol.probes:
        if row.role != "wrong_phrase":
            tests[row.speaker].append(row.path)
    return protocol.takes, tests


def _print(rates: list["HeldOutRates"]) -> None:
    click.echo("Percent of held-out people's trials, with 95% intervals:")
    click.echo(f"{'':22}{'false accepts':20}false rejects")
    for one in rates:
        for label, *estimates in (
            (f"bank of {one.size:<4} shipped", one.false_accepts_before, one.false_rejects_before),
            ("calibrated", one.false_accepts_after, one.false_rejects_after),
        ):
            cells = (
                f"{100 * e.value:.1f} ({100 * e.low:.1f}-{100 * e.high:.1f})" for e in estimates
            )
            click.echo(f"{label:>20}  {next(cells):20}{next(cells)}")
