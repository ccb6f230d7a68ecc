"""The options with which a command reads headerless telephone files."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import click

if TYPE_CHECKING:
    from speakerid.audio import Recording

AsRecording: TypeAlias = Callable[[Path], "Recording"]


def raw_audio_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `as_recording`, through which it passes each path."""

    @click.option("--encoding", help="Of files with no header: mulaw, alaw, s16le or s16be.")
    @click.option("--rate", type=click.IntRange(1), metavar="HZ", help="Their sample rate.")
    @click.option("--channels", type=click.IntRange(1), metavar="N", help="Theirs, if not 1.")
    @functools.wraps(command)
    def with_options(
        *, encoding: str | None, rate: int | None, channels: int | None, **others: Any
    ) -> None:
        command(as_recording=_as_recording(encoding, rate, channels), **others)

    return with_options


def as_it_is(path: Path) -> Path:
    """What `as_recording` is if no encoding was stated."""
    return path


def _as_recording(encoding: str | None, rate: int | None, channels: int | None) -> AsRecording:
    if (encoding, rate, channels) == (None, None, None):
        return as_it_is
    if encoding is None or rate is None:
        raise click.UsageError(
            "Files with no header need both --encoding and --rate, as in: "
            "--encoding mulaw --rate 8000"
        )
    from speakerid.audio import RawAudio

    return functools.partial(RawAudio, encoding=encoding, rate=rate, channels=channels or 1)
