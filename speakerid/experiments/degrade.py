"""The degraded probe: a recording as if made with another microphone, in a noisy room.

This is for evaluation only. A model trained on its output would make the figures meaningless,
which is why it sits above everything that trains.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

RESPONSE_DB = 6.0
RESPONSE_KNOTS = 8
REVERBERATION_SECONDS = 0.25
ROOM_DB = -9.0
NOISE_DB = -15.0
# Below this the noise is flat. Otherwise a longer recording would hide more of it in infrasound.
PINK_FROM_HZ = 20.0


def degrade(
    samples: NDArray[np.floating], rate: int, rng: np.random.Generator
) -> NDArray[np.float32]:
    """Return mono `samples` through a random response and room, with pink noise added.

    The result has the same length and, apart from the noise, the same power. A result that
    would pass full scale is turned down.
    """
    room = room_response(rate, rng)
    size = fft.next_fast_len(len(samples) + 2 * len(room), real=True)
    channel = microphone_gains(size // 2 + 1, rng) * fft.rfft(room, size)
    heard = fft.irfft(fft.rfft(samples, size) * channel, size)[: len(samples)]
    noise = pink_noise(len(samples), rate, rng)
    degraded = np.linalg.norm(samples) * (_unit(heard) + 10 ** (NOISE_DB / 20) * _unit(noise))
    return (degraded / max(1.0, np.abs(degraded).max())).astype(np.float32)


def microphone_gains(bins: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Return smooth random amplitude gains, evenly spaced from 0 Hz to the Nyquist frequency."""
    knots = rng.uniform(-RESPONSE_DB, RESPONSE_DB, RESPONSE_KNOTS)
    fraction, whole = np.modf(np.linspace(0, RESPONSE_KNOTS - 1, bins))
    # Easing between knots leaves no corners and, unlike a spline, never overshoots the limit.
    eased = whole + (1 - np.cos(np.pi * fraction)) / 2
    return 10 ** (np.interp(eased, np.arange(RESPONSE_KNOTS), knots) / 20)


def room_response(rate: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Return an impulse response: the direct sound, then a diffuse tail that decays by 60 dB."""
    length = round(REVERBERATION_SECONDS * rate)
    tail = rng.standard_normal(length) * np.logspace(0, -60 / 20, length)
    return np.concatenate([[1.0], 10 ** (ROOM_DB / 20) * _unit(tail)])


def pink_noise(length: int, rate: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Return noise with equal power in each octave, at no particular level."""
    size = fft.next_fast_len(length, real=True)
    slope = np.maximum(fft.rfftfreq(size, 1 / rate), PINK_FROM_HZ) ** -0.5
    return fft.irfft(fft.rfft(rng.standard_normal(size)) * slope, size)[:length]


def _unit(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    return signal / (np.linalg.norm(signal) or 1.0)
