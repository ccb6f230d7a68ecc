"""From the chunks of a live stream, of any length and rate, to equal blocks at one rate."""

from numbers import Real
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speakerid.audio.limits import MAX_RATE
from speakerid.errors import AudioError, SettingsError

Chunk: TypeAlias = ArrayLike | bytes | bytearray | memoryview
"""Mono samples, float or integer, or the bytes of 16-bit little-endian ones."""
Samples: TypeAlias = NDArray[np.float32]

_MIN_RATE = 8000  # A lower one carries too little of a voice.
_LARGEST = 2.0**32  # Floats may be on the scale of any integer type.
_STEP = np.float32(2**-15)
_DC_BLOCKS = 16  # The offset is a running mean over about this many.


def check_rate(rate: object) -> int:
    """Return a stream's sample rate, or raise SettingsError."""
    if not isinstance(rate, Real) or not _MIN_RATE <= float(rate) <= MAX_RATE:
        raise SettingsError(
            f"rate must be the stream's sample rate, from {_MIN_RATE:,} to {MAX_RATE:,} Hz; "
            f"got {rate!r}"
        )
    return round(float(rate))


def read_chunk(chunk: Chunk) -> Samples:
    """Return a copy of a chunk's samples, or raise AudioError."""
    if isinstance(chunk, memoryview) and chunk.itemsize > 1:
        chunk = np.asarray(chunk)
    elif isinstance(chunk, bytes | bytearray | memoryview):
        if len(content := bytes(chunk)) % 2:
            raise AudioError(f"16-bit samples take an even number of bytes; got {len(content):,}")
        return np.frombuffer(content, "<i2") * _STEP
    try:
        array = np.asarray(chunk)
    except ValueError:
        raise AudioError("a chunk must be one channel of samples; its rows differ") from None
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or array.dtype.kind not in "fiu":
        raise AudioError(
            "a chunk must be one channel of real numbers, as (frames,) or (frames, 1), or 16-bit "
            f"bytes; got {array.dtype} of shape {array.shape}"
        )
    if array.dtype.kind == "f":
        if not float(np.abs(array).max(initial=0)) <= _LARGEST:
            raise AudioError("the chunk has samples that are NaN, infinite or far past full scale")
        return array.astype(np.float32)
    # Lists and 64-bit types hold 16-bit samples. The level matters only if types are mixed.
    half = np.float32(2.0 ** (8 * array.itemsize - 1) if array.itemsize < 8 else 2**15)
    return array.astype(np.float32) / half - np.float32(array.dtype.kind == "u")


class Blocks:
    """Resamples, removes DC and regroups. The blocks do not depend on how the samples were cut."""

    def __init__(self, source_rate: int, rate: int, size: int) -> None:
        self._size = size
        self._waiting: list[Samples] = []
        self._count = 0  # of the samples that are waiting
        self._offset: float | None = None
        self._resampler = None
        if source_rate != rate:
            import soxr  # Not needed at the usual rate, so a cold start skips it.

            self._resampler = soxr.ResampleStream(source_rate, rate, 1)

    def feed(self, samples: Samples, *, last: bool = False) -> list[Samples]:
        """Return the blocks that are complete. The `last` samples also give a shorter one."""
        if self._resampler:
            samples = self._resampler.resample_chunk(samples, last)
        if not (len(samples) or last):
            return []
        self._waiting.append(samples)
        self._count += len(samples)
        if self._count < self._size and not last:
            return []
        samples = np.concatenate(self._waiting)
        self._count = 0 if last else self._count % self._size
        ready = len(samples) - self._count
        self._waiting = [samples[ready:].copy()]
        return [self._centred(samples[at : at + self._size]) for at in range(0, ready, self._size)]

    def _centred(self, block: Samples) -> Samples:
        mean = float(np.add.reduce(block)) / len(block)
        previous = mean if self._offset is None else self._offset
        self._offset = previous + (mean - previous) / _DC_BLOCKS
        return block - self._offset
