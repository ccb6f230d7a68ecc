"""The one way in for every kind of recording."""

import io
import os
import stat
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np
import soxr
from numpy.typing import ArrayLike, NDArray

from speakerid.audio.decoding import decode
from speakerid.audio.limits import MAX_BYTES, check_size
from speakerid.errors import AudioError

Recording: TypeAlias = str | os.PathLike[str] | bytes | BinaryIO | tuple[ArrayLike, float]
"""A path, a file's bytes, a binary file object, or `(samples, rate)`."""


@dataclass(frozen=True)
class Audio:
    """One decoded recording."""

    samples: NDArray[np.float32]
    """Mono, with a mean of zero; full scale is ±1."""
    rate: int
    source_rate: int
    """The rate that it came at, in Hz. It has no content above half of that."""
    clipped: float
    """The share of samples that sit at the rails."""
    name: str
    """What messages call it."""


def load_audio(recording: Recording, *, rate: int | None = 16000) -> Audio:
    """Decode a recording, mix it to mono and resample it. `rate=None` keeps its own rate.

    Raises AudioError, with the recording's name and the cause, if it cannot be read.
    """
    name = _name(recording)
    try:
        channels, source_rate = _read(recording)
    except AudioError as error:
        raise AudioError(f"{name}: {error}") from None
    except OSError as error:
        raise AudioError(f"{name}: {error.strerror or error}") from None
    samples = channels.mean(axis=1)
    clipped = float(np.mean(np.abs(samples) > 0.99))
    samples -= samples.mean()
    rate = rate or source_rate
    if rate != source_rate:
        samples = soxr.resample(samples, source_rate, rate)
    return Audio(samples, rate, source_rate, clipped, name)


def _name(recording: Recording) -> str:
    if isinstance(recording, str | os.PathLike):
        return os.fspath(recording)
    name = getattr(recording, "name", None)
    return name if isinstance(name, str) else "recording"


def _read(recording: Recording) -> tuple[NDArray[np.float32], int]:
    if isinstance(recording, tuple):
        samples = np.asarray(recording[0])
        if samples.dtype.kind == "i":
            samples = samples / -float(np.iinfo(samples.dtype).min)
        return samples.astype(np.float32).reshape(len(samples), -1), int(recording[1])
    if isinstance(recording, str | os.PathLike):
        with Path(recording).open("rb") as file:
            return decode(file)
    return decode(io.BytesIO(recording if isinstance(recording, bytes) else recording.read()))
