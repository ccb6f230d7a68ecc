"""Taking a pass-phrase from the microphone, for `enroll --record`."""

from typing import TYPE_CHECKING

import click

from speakerid.cli.output import safe
from speakerid.errors import EnrolmentError

if TYPE_CHECKING:
    from speakerid.audio import Recording
    from speakerid.audio.chunks import Samples
    from speakerid.audio.streams import Stream
    from speakerid.bank import SpeakerBank
    from speakerid.bank.speaker_bank import Existing

device_option = click.option(
    "--device", help="The microphone: its number or part of its name, from python -m sounddevice."
)

_LOOK_SECONDS = 0.25
_PAUSE_SECONDS = 1.0  # after the last word, which ends a take
_LONGEST_SECONDS = 15
_TRIES_PER_TAKE = 3


def record_takes(
    bank: "SpeakerBank", name: str, existing: "Existing", count: int, device: str | None
) -> list["Recording"]:
    """Ask for takes until `count` can be used, and say what is wrong with the others."""
    from speakerid.audio.streams import microphone

    if existing == "error":
        bank.enroll_many({name: []})  # Refuses a name that is taken, before anyone has spoken.
    takes: list[Recording] = []
    with microphone(device) as stream:
        for _ in range(_TRIES_PER_TAKE * count):
            click.echo(f"Take {len(takes) + 1} of {count}: say the phrase.", err=True)
            takes.append((_until_pause(stream), stream.rate))
            verdicts = bank.review(takes, name=name if existing == "add" else None)
            for verdict in verdicts:
                if not verdict.used or verdict is verdicts[-1]:
                    click.echo(f"  {safe(verdict)}", err=True)
            # A later take can show up an earlier one. One that repeats the phrase has parts.
            used = {verdict.recording.split(",")[0] for verdict in verdicts if verdict.used}
            takes = [take for number, take in enumerate(takes, 1) if f"take {number}" in used]
            if len(takes) == count:
                return takes
    raise EnrolmentError(
        f"only {len(takes)} of {_TRIES_PER_TAKE * count} takes were usable, so nothing was "
        "enrolled; check the microphone, or choose another with --device"
    )


def _until_pause(stream: "Stream") -> "Samples":
    """Return what is heard up to a pause after speech."""
    import numpy as np

    from speakerid.audio import load_audio
    from speakerid.features.endpoints import find_speech

    chunks, samples, next_look = [], 0, _PAUSE_SECONDS
    for chunk in stream.chunks:
        chunks.append(chunk)
        samples += len(chunk)
        if (seconds := samples / stream.rate) >= next_look:
            next_look += _LOOK_SECONDS
            speech = find_speech(load_audio((np.concatenate(chunks), stream.rate)))
            has_ended = not speech.problem and seconds - speech.span[1] >= _PAUSE_SECONDS
            if has_ended or seconds >= _LONGEST_SECONDS:
                break
    return np.concatenate(chunks)
