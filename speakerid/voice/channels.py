"""A vowel as other rooms, microphones, noises, gain controls and codecs would have left it.

The default system learns from such copies. Tests of it must use channels made in another way.
"""

import io
from collections.abc import Sequence

import numpy as np
import soundfile
import soxr
from numpy.random import Generator
from scipy import fft
from scipy.ndimage import gaussian_filter1d

from speakerid.voice.acoustics.curves import RATE, TINY, Floats
from speakerid.voice.surroundings import Surroundings

_ROOM_CHANCE = 0.6
_ROOM_SECONDS = (0.15, 0.9)
_DIRECT_DB = (-6.0, 20.0)  # over the reverberation: from across a room to a headset
_REFLECTIONS = 4
_RIPPLE_DB = (1.0, 7.0)
_LOW_CUT_HZ = (30.0, 600.0)
_NOISE_CHANCE = 0.6
_SNR_DB = (12.0, 45.0)
_GAIN_CONTROL_CHANCE = 0.25
_CODEC_CHANCE = 0.4
_CODECS = (("OGG", "OPUS"), ("MP3", "MPEG_LAYER_III"), ("WAV", "IMA_ADPCM"), ("WAV", "ULAW"))
_TELEPHONE_RATE = 8000
_COMPRESSION = {RATE: (0.8, 0.96), _TELEPHONE_RATE: (0.94, 0.995)}
"""For Opus this is 56 to 16 kbit/s, and 21 to 7 by telephone."""
_MEASURED_CHANCE = 0.5


def through_channel(
    samples: Floats, rng: Generator, surroundings: Surroundings, *, top: int
) -> Floats:
    """Return 16 kHz samples through one random channel that reaches `top` Hz."""
    size = fft.next_fast_len(len(samples) + RATE, real=True)
    spectrum = fft.rfft(samples, size) * _microphone(size, rng)
    if rng.random() < _ROOM_CHANCE:
        spectrum *= fft.rfft(_response(surroundings.responses, rng), size)
    heard = _unit(fft.irfft(spectrum, size)[: len(samples)])
    if rng.random() < _NOISE_CHANCE:
        noise = _noise(len(samples), surroundings.noises, rng)
        heard += _unit(noise) * _gain(-rng.uniform(*_SNR_DB))
    if rng.random() < _GAIN_CONTROL_CHANCE:
        heard = _control_gain(heard, rng)
    return _encode(heard, rng, top) if rng.random() < _CODEC_CHANCE else heard


def _microphone(size: int, rng: Generator) -> Floats:
    """The spectrum of a smooth random response with a cut in the bass."""
    frequency = np.maximum(fft.rfftfreq(size, 1 / RATE), 1)
    knots = np.geomspace(60, RATE / 2, rng.integers(3, 16))
    ripple = rng.normal(0, rng.uniform(*_RIPPLE_DB), len(knots))
    gains = _gain(np.interp(np.log(frequency), np.log(knots), ripple))
    gains /= np.sqrt(1 + (_log_uniform(*_LOW_CUT_HZ, rng) / frequency) ** (2 * rng.integers(1, 4)))
    # Transducers are close to minimum phase, which folding the cepstrum gives.
    cepstrum = fft.irfft(np.log(gains + 1e-4).astype(np.float32), size)
    cepstrum[1 : size // 2] *= 2
    return np.exp(fft.rfft(cepstrum[: size // 2], size))


def _response(measured: Sequence[Floats], rng: Generator) -> Floats:
    if measured and rng.random() < _MEASURED_CHANCE:
        return measured[int(rng.integers(len(measured)))]
    length = int(_log_uniform(*_ROOM_SECONDS, rng) * RATE)
    response = _unit(rng.standard_normal(length) * np.geomspace(1, 1e-3, length)) / np.sqrt(length)
    # A desk or a wall answers within 15 ms.
    response[rng.integers(16, 240, _REFLECTIONS)] += rng.normal(0, 0.3, _REFLECTIONS)
    response[0] = np.linalg.norm(response) * _gain(rng.uniform(*_DIRECT_DB))
    return response


def _noise(length: int, measured: Sequence[Floats], rng: Generator) -> Floats:
    if measured and rng.random() < _MEASURED_CHANCE:
        noise = measured[int(rng.integers(len(measured)))]
        return noise.take(rng.integers(len(noise)) + np.arange(length), mode="wrap")
    size = fft.next_fast_len(length, real=True)
    slope = np.maximum(fft.rfftfreq(size, 1 / RATE), 50) ** -rng.uniform(0, 1)  # white to brown
    noise = fft.irfft(fft.rfft(rng.standard_normal(size)) * slope * _microphone(size, rng), size)
    swell = rng.normal(0, rng.exponential(3), rng.integers(2, 20))
    knots = np.linspace(0, length - 1, len(swell))
    return noise[:length] * _gain(np.interp(np.arange(length), knots, swell))


def _control_gain(samples: Floats, rng: Generator) -> Floats:
    """Even out the level, judged every 5 ms and smoothed over 20 to 300 ms."""
    starts = np.arange(0, len(samples), RATE // 200)
    power = gaussian_filter1d(np.add.reduceat(samples**2, starts), _log_uniform(4, 60, rng))
    gains = (power + 1e-3 * power.max() + TINY) ** -rng.uniform(0.2, 0.5)
    return samples * np.interp(np.arange(len(samples)), starts, gains)


def _encode(samples: Floats, rng: Generator, top: int) -> Floats:
    container, codec = _CODECS[rng.integers(len(_CODECS))]
    rate = _TELEPHONE_RATE if 2 * top < _TELEPHONE_RATE else RATE
    level = None if container == "WAV" else rng.uniform(*_COMPRESSION[rate])
    quiet = samples * rng.uniform(0.1, 0.7) / (np.abs(samples).max() + TINY)
    file = io.BytesIO()
    sent = soxr.resample(quiet, RATE, rate)
    soundfile.write(file, sent, rate, codec, format=container, compression_level=level)
    file.seek(0)
    return soxr.resample(soundfile.read(file)[0], rate, RATE)[: len(samples)]


def _unit(samples: Floats) -> Floats:
    return samples / (samples.std() + TINY)


def _gain(decibels: Floats | float) -> Floats:
    return 10 ** (np.asarray(decibels) / 20)


def _log_uniform(low: float, high: float, rng: Generator) -> float:
    return low * (high / low) ** rng.random()
