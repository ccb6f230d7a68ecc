"""The spectral envelope of speech: what the default recipes keep of a recording.

It is the mean of several very short spectra, which blurs the harmonics away. The same voice then
looks alike whether it is calm or raised.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from speakerid.errors import AudioError
from speakerid.features._scans import widened
from speakerid.features.endpoints import HOP, Speech
from speakerid.features.filterbanks import band_edges, filter_bank
from speakerid.features.register import typical_pitch
from speakerid.features.spectra import Frames, fft_size, power_spectra

WIDE = 64
"""The bands of a recording that carries all of speech."""

_LOW, _HIGH, _KNEE = 50.0, 7500.0, 1400.0  # Hz
_TELEPHONE = 3800.0  # Hz
_EDGES = band_edges(WIDE, low=_LOW, high=_HIGH, knee=_KNEE)

CENTRES = _EDGES[1:-1].astype(np.float32)
"""Each band's frequency in Hz."""
NARROW = int((_EDGES[2:] <= _TELEPHONE).sum())
"""The bands of a telephone recording, which are the first of the wide ones."""

_WINDOW, _STEP = 160, 40  # samples
_PREEMPHASIS = 0.8
_CONTEXT = 6  # frames of a pause that are kept beside a word, for its slopes
_BLOCK = 500  # frames
_FLOOR_DB, _STEP_DB = -64.0, 0.375
_POWERS = (10 ** ((_FLOOR_DB + _STEP_DB * np.arange(256)) / 10)).astype(np.float32)


@dataclass(frozen=True)
class Envelope:
    """One recording, from its first word to its last."""

    power: Frames
    """Shape (frames, WIDE or NARROW), every 10 ms. The mean over the active frames is about 1."""
    active: NDArray[np.bool_]
    """Whether each frame is part of a word."""
    snr: float
    """The speech's level above the noise, in dB."""
    pitch: float
    """The recording's typical pitch, in Hz."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Read what `envelope_arrays` made."""
        power = _POWERS.take(arrays["levels"])
        return cls(power, arrays["active"], float(arrays["snr"]), float(arrays["pitch"]))

    @property
    def bands(self) -> int:
        return self.power.shape[1]

    def within(self, bands: int) -> "Envelope":
        """Return the lowest bands."""
        return replace(self, power=self.power[:, :bands])

    def halves(self) -> tuple["Envelope", "Envelope"]:
        """Return it twice: with only its earlier frames active, and with only its later ones."""
        early = self.active.cumsum() <= np.count_nonzero(self.active) // 2
        return replace(self, active=self.active & early), replace(self, active=self.active & ~early)

    def pieces(self, frames: int) -> list["Envelope"]:
        """Cut into equal pieces, each with at most `frames` active frames."""
        spoken = self.active.nonzero()[0]
        if len(spoken) <= frames:
            return [self]
        parts = np.array_split(spoken, -(-len(spoken) // frames))
        spans = (slice(part[0], part[-1] + 1) for part in parts)
        return [replace(self, power=self.power[span], active=self.active[span]) for span in spans]


def envelope_arrays(speech: Speech) -> dict[str, NDArray[Any]]:
    """Return the envelope in the form that is stored: one byte for each band of each frame."""
    if speech.bandwidth < _TELEPHONE:
        raise AudioError(
            f"{speech.audio.name}: a sample rate of {speech.audio.source_rate:,} Hz carries too "
            "little of a voice; record at 8,000 Hz or more"
        )
    bands = WIDE if speech.bandwidth >= _HIGH else NARROW
    samples = speech.samples
    samples = samples / np.abs(samples).max()
    spoken = speech.active.nonzero()[0]
    active = speech.active[spoken[0] : spoken[-1] + 1]
    power = np.concatenate(
        [
            band_power(samples[start * HOP : (start + _BLOCK + 1) * HOP], bands)
            for start in range(0, len(active), _BLOCK)
        ]
    )
    kept = widened(active, _CONTEXT)
    decibels = 10 * np.log10(power[kept] / power[active].mean() + _POWERS[0])
    levels = np.rint((decibels - _FLOOR_DB) / _STEP_DB).clip(0, 255).astype(np.uint8)
    return {
        "levels": levels,
        "active": active[kept],
        "snr": np.array(speech.snr, np.float32),
        "pitch": np.array(typical_pitch(samples), np.float32),
    }


def band_power(samples: NDArray[np.float32], bands: int) -> Frames:
    """Return the power of the short windows within each 20 ms frame; n + 1 hops give n frames."""
    spectra = power_spectra(samples, length=_WINDOW, hop=_STEP, preemphasis=_PREEMPHASIS)
    brief = spectra @ _filters()[:, :bands]
    steps = HOP // _STEP
    power = brief[:-1:steps] + brief[1::steps]
    for step in range(2, steps + 1):
        power += brief[step::steps]
    return power


@cache
def _filters() -> Frames:
    """Return filters that measure power per hertz, and undo the pre-emphasis.

    Pre-emphasis only serves to keep the strong low bands from leaking into the weak high ones.
    """
    filters = filter_bank(WIDE, n_fft=fft_size(_WINDOW), low=_LOW, high=_HIGH, knee=_KNEE)
    emphasis = np.abs(1 - _PREEMPHASIS * np.exp(-1j * np.linspace(0, np.pi, len(filters)))) ** 2
    return (filters / filters.sum(axis=0) / emphasis[:, None]).astype(np.float32)
