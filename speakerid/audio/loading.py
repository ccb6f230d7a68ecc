"""The one way in for every kind of recording."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from speakerid.audio.parties import group_channels
from speakerid.audio.sources import Recording, read_channels, recording_name
from speakerid.errors import AudioError

_OVERSHOOT = 1.5  # Lossy codecs pass full scale by up to this factor where the original clipped.
_QUIETEST_RAIL = 0.02  # Below this, repeated peaks come from quantisation, not from clipping.
_DEAD_CHANNEL = 1e-3  # A share of the loudest channel's power.


@dataclass(frozen=True)
class Audio:
    """One decoded recording."""

    samples: NDArray[np.float32]
    """Mono, with the DC offset removed; full scale is ±1."""
    rate: int
    source_rate: int
    """The rate that it came at, in Hz. It has no content above half of that."""
    clipped: float
    """The share of samples that sit at the rails, even if the level was lowered afterwards."""
    name: str
    """What messages call it."""


def load_audio(recording: Recording, *, rate: int | None = 16000) -> Audio:
    """Decode a recording, mix it to mono and resample it. `rate=None` keeps its own rate.

    Raises AudioError, with the recording's name and the cause, if it cannot be read.
    """
    channels, source_rate, clipped = _read(recording)
    return _audio(_live(channels), source_rate, rate, clipped, recording_name(recording))


def load_parties(recording: Recording) -> list[Audio]:
    """Return what `load_audio` does or, of a call with a party on each channel, each party."""
    channels, source_rate, clipped = _read(recording)
    channels = _live(channels)
    groups = group_channels(channels, source_rate)
    parties = [channels[rows] for rows in groups] if groups[1:] else [channels]
    name = recording_name(recording)
    return [_audio(party, source_rate, 16000, clipped, name) for party in parties]


def _read(recording: Recording) -> tuple[NDArray[np.float32], int, float]:
    """Return the channels without their DC, their rate, and the share that is clipped."""
    name = recording_name(recording)
    try:
        channels, source_rate = read_channels(recording)
    except AudioError as error:
        raise AudioError(f"{name}: {error}") from None
    except OSError as error:
        raise AudioError(f"{name}: it cannot be read ({error.strerror or error})") from None

    channels = np.ascontiguousarray(channels)
    highest, lowest = float(channels.max()), float(channels.min())
    peak = max(highest, -lowest)
    if not np.isfinite(peak):
        raise AudioError(f"{name}: it has samples that are NaN or infinite")
    if peak > _OVERSHOOT:
        channels /= peak
    clipped = _clipped_share(channels, highest, lowest)
    channels -= channels.mean(axis=1, keepdims=True)
    return channels, source_rate, clipped


def _audio(
    channels: NDArray[np.float32], source_rate: int, rate: int | None, clipped: float, name: str
) -> Audio:
    samples = _mix(channels)
    rate = rate or source_rate
    if rate != source_rate:
        import soxr  # Not needed at the usual rate, so a cold start skips it.

        samples = soxr.resample(samples, source_rate, rate)
    return Audio(samples, rate, source_rate, clipped, name)


def _clipped_share(channels: NDArray[np.float32], highest: float, lowest: float) -> float:
    """Return the share for the worst channel."""
    rail = min(max(highest, -lowest), 1.0)
    if rail < _QUIETEST_RAIL:
        return 0.0
    near = 0.995 * rail
    counts = (
        (highest >= near and np.count_nonzero(channel >= near))
        + (lowest <= -near and np.count_nonzero(channel <= -near))
        for channel in channels
    )
    return float(max(counts) / channels.shape[1])


def _live(channels: NDArray[np.float32]) -> NDArray[np.float32]:
    """Leave out the silent channels."""
    if len(channels) == 1:
        return channels
    powers = np.vecdot(channels, channels)
    live = powers >= _DEAD_CHANNEL * powers.max()
    return channels if live.all() else channels[live]


def _mix(channels: NDArray[np.float32]) -> NDArray[np.float32]:
    """Average the channels, each turned into phase with the loudest."""
    if len(channels) == 1:
        return channels[0]
    loudest = np.vecdot(channels, channels).argmax()
    signs = np.where(np.vecdot(channels, channels[loudest]) < 0, -1, 1)
    # Which of two equal channels is louder is chance, so the first keeps its polarity.
    return (signs * signs[0] / len(signs)).astype(np.float32) @ channels
