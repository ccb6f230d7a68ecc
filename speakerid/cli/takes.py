"""The commands that look after a speaker's takes: `takes`, `remove-take` and `review`."""

from pathlib import Path

import click

from speakerid.cli.arguments import ANY_PATH, bank_argument, embedder_option, open_bank
from speakerid.cli.output import NO_MATCH, json_option, print_json, progress, safe
from speakerid.cli.raw_audio import AsRecording, raw_audio_options
from speakerid.names import clean_name


@click.command("takes")
@bank_argument
@click.argument("name")
@json_option
def list_takes(bank_path: Path, name: str, as_json: bool) -> None:
    """Print NAME's takes, oldest first: the id, the seconds of speech and the SNR."""
    with open_bank(bank_path) as bank:
        takes = bank.takes(name)
    for take in takes:
        if as_json:
            print_json(take)
        else:
            seconds = "" if take.seconds is None else f"  {take.seconds:5.2f} s"
            snr = "" if take.snr is None else f"  {take.snr:3.0f} dB"
            click.echo(take.id + seconds + snr)


@click.command("remove-take")
@bank_argument
@click.argument("name")
@click.argument("take_id", metavar="ID")
@json_option
def remove_take(bank_path: Path, name: str, take_id: str, as_json: bool) -> None:
    """Erase one of NAME's takes. `speakerid takes` prints the ids."""
    name = clean_name(name)
    with open_bank(bank_path) as bank, progress(quiet_if_piped=True) as report:
        bank.remove_take(name, take_id, progress=report)
    if as_json:
        print_json({"name": name, "removed": take_id})
    else:
        click.echo(safe(f"Removed take {take_id} of {name}."))


@click.command()
@bank_argument
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=ANY_PATH)
@click.option("--name", help="Review the files as more takes of this person.")
@embedder_option
@raw_audio_options
@json_option
@click.pass_context
def review(
    context: click.Context,
    bank_path: Path,
    embedder: str | None,
    files: tuple[Path, ...],
    name: str | None,
    as_recording: AsRecording,
    as_json: bool,
) -> None:
    """Say what enrolling each FILE would give, and change nothing.

    Exits with 0 if every take would be used, and otherwise 1.
    """
    with open_bank(bank_path, embedder) as bank:
        verdicts = bank.review(list(map(as_recording, files)), name=name)
    for verdict in verdicts:
        if as_json:
            print_json(verdict)
        else:
            click.echo(safe(verdict))
    context.exit(0 if all(verdict.used for verdict in verdicts) else NO_MATCH)
