"""Putting the parts of a recording end to end, within the limits for the whole."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from speakerid.audio.limits import check_size
from speakerid.errors import AudioError

Channels: TypeAlias = tuple[NDArray[np.float32], int]
"""Samples as (channels, frames), and their rate in Hz."""


class Joiner:
    """The whole has the highest rate, and the most channels, of any part."""

    def __init__(self) -> None:
        self._runs: list[tuple[list[NDArray[np.float32]], int]] = []
        self._frames = 0.0
        self._rate = self._channels = 0

    def check(self, *, frames: float, rate: int, channels: int) -> None:
        """Refuse a part that would take the whole past a limit. `frames` may be a count so far."""
        check_size(frames=frames, rate=rate, channels=channels)
        if self._runs:
            highest = max(rate, self._rate)
            frames = self._frames * (highest / self._rate) + frames * (highest / rate)
            check_size(frames=frames, rate=highest, channels=max(channels, self._channels))

    def add(self, samples: NDArray[np.float32], rate: int) -> None:
        channels, frames = samples.shape
        if not frames:
            return
        self.check(frames=frames, rate=rate, channels=channels)
        highest = max(rate, self._rate)
        self._frames = self._frames * (highest / (self._rate or rate)) + frames * (highest / rate)
        self._rate, self._channels = highest, max(channels, self._channels)
        # Parts of one shape are resampled as one, so that their seams do not click.
        if self._runs and (self._runs[-1][1], len(self._runs[-1][0][0])) == (rate, channels):
            self._runs[-1][0].append(samples)
        else:
            self._runs.append(([samples], rate))

    def joined(self) -> Channels:
        if not self._runs:
            raise AudioError("it holds no samples")
        return _end_to_end([self._conformed(*run) for run in self._runs]), self._rate

    def _conformed(self, parts: list[NDArray[np.float32]], rate: int) -> NDArray[np.float32]:
        samples = _end_to_end(parts)
        if rate != self._rate:
            import soxr

            samples = soxr.resample(samples.T, rate, self._rate).T
        if len(samples) == self._channels:
            return samples
        return samples[np.arange(self._channels) % len(samples)]


def _end_to_end(parts: list[NDArray[np.float32]]) -> NDArray[np.float32]:
    return np.concatenate(parts, axis=1) if parts[1:] else parts[0]
