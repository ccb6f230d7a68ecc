"""The `identify` and `verify` commands."""

import dataclasses
from pathlib import Path

import click

from speakerid.cli.arguments import ANY_PATH, bank_argument, embedder_option, open_bank
from speakerid.cli.output import ERROR, NO_MATCH, json_option, print_error, print_json, safe
from speakerid.cli.raw_audio import AsRecording, raw_audio_options
from speakerid.decision import IDENTIFY_RATE, VERIFY_RATE
from speakerid.errors import AudioError
from speakerid.results import Identification


@click.command()
@bank_argument
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=ANY_PATH)
@click.option(
    "--top", type=click.IntRange(1), default=5, show_default=True, help="Candidates to show."
)
@click.option(
    "--false-accept-rate",
    default=IDENTIFY_RATE,
    show_default=True,
    help="The share of strangers who may be given a name.",
)
@embedder_option
@raw_audio_options
@json_option
@click.pass_context
def identify(
    context: click.Context,
    bank_path: Path,
    embedder: str | None,
    files: tuple[Path, ...],
    top: int,
    false_accept_rate: float,
    as_recording: AsRecording,
    as_json: bool,
) -> None:
    """Say who is speaking in each FILE.

    Exits with 0 if every file has a match, 2 if any cannot be read, and otherwise 1.
    """
    status = 0
    with open_bank(bank_path, embedder) as bank:
        for file in files:
            try:
                found = bank.identify(
                    as_recording(file), top=top, false_accept_rate=false_accept_rate
                )
            except AudioError as error:
                status = ERROR
                print_error(error)
                if as_json:
                    print_json({"file": file, "error": str(error)})
                continue
            if not found:
                status = max(status, NO_MATCH)
            if as_json:
                print_json({"file": file, **dataclasses.asdict(found)})
            else:
                _print(file, found)
    context.exit(status)


def _print(file: Path, found: Identification) -> None:
    click.echo(safe(f"{file}: {found.speaker or f'nobody ({found.reason})'}"))
    for candidate in found.candidates:
        click.echo(f"  {candidate.score:6.2f}  {safe(candidate.name)}")


@click.command()
@bank_argument
@click.argument("name")
@click.argument("file", type=ANY_PATH)
@click.option(
    "--false-accept-rate",
    default=VERIFY_RATE,
    show_default=True,
    help="The share of impostors who may be accepted.",
)
@embedder_option
@raw_audio_options
@json_option
@click.pass_context
def verify(
    context: click.Context,
    bank_path: Path,
    embedder: str | None,
    name: str,
    file: Path,
    false_accept_rate: float,
    as_recording: AsRecording,
    as_json: bool,
) -> None:
    """Say whether NAME is speaking in FILE. Exits with 0 if so and 1 if not."""
    with open_bank(bank_path, embedder) as bank:
        check = bank.verify(name, as_recording(file), false_accept_rate=false_accept_rate)
    if as_json:
        print_json({"file": file, **dataclasses.asdict(check)})
    else:
        verdict = f"accepted as {check.name}" if check else f"rejected ({check.reason})"
        score = "" if check.score is None else f", score {check.score:.2f}"
        click.echo(safe(f"{file}: {verdict}{score}"))
    context.exit(0 if check else NO_MATCH)
