"""Measured impulse responses and noises, for the default system to train through."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

import numpy as np

from speakerid.audio import load_audio
from speakerid.errors import AudioError, ManifestError
from speakerid.manifest import find_recordings
from speakerid.voice.acoustics.curves import RATE, Floats

Folder = str | os.PathLike[str]

_LONGEST_NOISE = 5 * RATE
_MOST_FILES = 250  # of each kind, since the sounds travel to every worker


@dataclass(frozen=True)
class Surroundings:
    """Sounds at 16 kHz. They take the place of half the simulated ones."""

    responses: Sequence[Floats] = field(default=(), compare=False)
    noises: Sequence[Floats] = field(default=(), compare=False)
    digest: str = ""
    """Stands for the sounds wherever a copy made with them is remembered."""


SIMULATED = Surroundings()


def read_surroundings(
    *, responses: Folder | None = None, noises: Folder | None = None
) -> Surroundings:
    """Read folders of impulse responses (rooms, loudspeakers) and of noises, to any depth.

    Of a large folder, 250 files are taken evenly.
    """
    rooms = [_from_peak(sound) for sound in _sounds(responses)]
    sounds = [_around_peak(sound) for sound in _sounds(noises)]
    if not rooms and not sounds:
        return SIMULATED
    digest = sha256(bytes([len(rooms)]) + np.concatenate(rooms + sounds).tobytes())
    return Surroundings(rooms, sounds, digest.hexdigest())


def _sounds(folder: Folder | None) -> Iterator[Floats]:
    if folder is None:
        return
    if not Path(folder).is_dir() or not (files := find_recordings(Path(folder))):
        raise ManifestError(f"{folder}: it is not a folder with recordings in it")
    for file in files[:: -(-len(files) // _MOST_FILES)]:
        samples = load_audio(file, rate=RATE).samples
        if not samples.any():
            raise AudioError(f"{file}: it is silent; leave it out")
        yield samples


def _from_peak(response: Floats) -> Floats:
    """A second from the direct sound on, since the delay before it would only shift the vowel."""
    return response[max(np.abs(response).argmax() - RATE // 1000, 0) :][:RATE].copy()


def _around_peak(noise: Floats) -> Floats:
    return noise[max(np.abs(noise).argmax() - _LONGEST_NOISE // 2, 0) :][:_LONGEST_NOISE].copy()
