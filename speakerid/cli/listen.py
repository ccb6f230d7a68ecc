"""The `listen` command."""

import heapq
import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from speakerid.cli.arguments import ANY_PATH, bank_argument, embedder_option, open_bank
from speakerid.cli.output import NO_MATCH, json_option, print_json, safe
from speakerid.cli.recording import device_option
from speakerid.decision import LISTEN_RATE
from speakerid.results import Event

if TYPE_CHECKING:
    from speakerid.audio import RawAudio
    from speakerid.audio.streams import Stream
    from speakerid.bank.listener import Listener

false_accept_rate_option = click.option(
    "--false-accept-rate",
    default=LISTEN_RATE,
    show_default=True,
    help="The share of strangers who may be given a name, each time that they say a phrase.",
)


@click.command()
@bank_argument
@click.argument("file", required=False, type=ANY_PATH)
@device_option
@click.option("--encoding", help="Of samples with no header: s16le, s16be, mulaw or alaw.")
@click.option("--rate", type=click.IntRange(1), metavar="HZ", help="Theirs, if not 16000.")
@click.option("--channels", type=click.IntRange(1), metavar="N", help="Theirs, if not 1.")
@false_accept_rate_option
@click.option("--once", is_flag=True, help="Stop at the first event.")
@embedder_option
@json_option
def listen(
    bank_path: Path,
    embedder: str | None,
    file: Path | None,
    device: str | None,
    false_accept_rate: float,
    once: bool,
    as_json: bool,
    **coding: Any,
) -> None:
    """Print a line each time that someone in BANK says their phrase.

    It listens to FILE, or to standard input if FILE is - or something is piped in, or else to the
    microphone. A pipe holds a WAV or raw samples. Exits with 0 if anyone was heard, or else 1.
    """
    from speakerid.audio import RawAudio
    from speakerid.audio.streams import microphone, piped

    stated = {key: value for key, value in coding.items() if value is not None}
    raw = replace(RawAudio(file or "-", "s16le", 16000), **stated)
    heard = False
    with open_bank(bank_path, embedder) as bank, ExitStack() as stack:
        if file == Path("-") or (file is None and device is None and _is_piped()):
            streams = [piped(io.BufferedReader(cast(io.RawIOBase, sys.stdin.buffer)), raw)]
        elif file:
            streams = _file_streams(file, raw if stated else None, stack)
        else:
            streams = [stack.enter_context(microphone(device))]
            click.echo("Listening. Ctrl-C stops.", err=True)
        if not len(bank):
            click.echo("Nobody is enrolled yet.", err=True)
        parties = [
            _events(bank.listen(rate=stream.rate, false_accept_rate=false_accept_rate), stream)
            for stream in streams
        ]
        for event in heapq.merge(*parties, key=lambda event: event.end):
            heard = True
            _print(event, as_json=as_json)
            if once:
                break
    click.get_current_context().exit(0 if heard else NO_MATCH)


def _is_piped() -> bool:
    """A terminal is not, and nor is the /dev/null that a service is given."""
    return sys.stdin is not None and not stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode)


def _file_streams(file: Path, raw: "RawAudio | None", stack: ExitStack) -> list["Stream"]:
    """Return each party of a recording or, past the limit on those, the file as it is read."""
    import soundfile

    from speakerid.audio import load_parties
    from speakerid.audio.limits import MAX_SECONDS
    from speakerid.audio.streams import Stream, from_sound_file

    with suppress(soundfile.LibsndfileError):
        if os.path.isfile(file) and soundfile.info(file).duration > MAX_SECONDS:  # noqa: PTH113
            return [from_sound_file(stack.enter_context(soundfile.SoundFile(file)))]
    return [Stream(party.rate, iter([party.samples])) for party in load_parties(raw or file)]


def _events(listener: "Listener", stream: "Stream") -> Iterator[Event]:
    for chunk in stream.chunks:
        yield from listener.feed(chunk)
    yield from listener.flush()


def _print(event: Event, *, as_json: bool) -> None:
    if as_json:
        print_json(event)
    else:
        times = f"{event.start:.2f}-{event.end:.2f} s"
        click.echo(safe(f"{times}: {event.speaker}, score {event.score:.2f}"))
