"""How much of a voice is noise: harmonics-to-noise ratio, cepstral peak prominence and GNE."""

from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from speakerid.voice.acoustics.curves import (
    RATE,
    TINY,
    Floats,
    correlation_decibels,
    decibels,
    frames_of,
    power_of,
    row_peaks,
    vertex,
    windows,
)
from speakerid.voice.acoustics.pitch import HIGHEST, LOWEST, STEP, PitchTrack

_LONGEST = int(RATE / LOWEST)
_SHORTEST = int(RATE / HIGHEST)
_SINC_DEPTH = 16
_BEST_PEAKS = 4
_LAGS = _LONGEST + _SINC_DEPTH + 2

_CEPSTRUM_TOP = 5000
_CEPSTRUM_RATE = 2 * _CEPSTRUM_TOP
_CEPSTRUM_WINDOW = _CEPSTRUM_RATE // 10
_CEPSTRUM_STEP = _CEPSTRUM_RATE // 250
_CEPSTRUM_SIZE = 1024
_GAUSSIAN = np.exp(-48 * np.linspace(-0.5, 0.5, _CEPSTRUM_WINDOW, dtype=np.float32) ** 2)
_QUEFRENCIES = _CEPSTRUM_RATE // 20
_OVER_TIME = (1, 1, 1, 1, 1)  # 20 ms
_OVER_QUEFRENCY = (1, 7, 8, 8, 8, 7, 1)  # 0.5 ms of the line between the samples
_TREND_FROM = _CEPSTRUM_RATE // 1000
_TREND = np.linalg.pinv(np.vander(np.arange(_TREND_FROM, _QUEFRENCIES), 2)).astype(np.float32)


def mean_harmonicity(samples: Floats, track: PitchTrack) -> float:
    """The harmonics-to-noise ratio in dB over the voiced frames, or NaN if there are none.

    A frame of a low voice holds one pulse or two, depending on where it falls, which moves the
    mean. So the frames fall where Praat's do: evenly about the middle.
    """
    room = len(samples) - round(2 * RATE / LOWEST)
    centres = np.arange(room % STEP // 2, room + 1, STEP) + (_LONGEST + _LAGS) // 2
    centres = centres[np.interp(centres, track.centres, track.voiced) > 0.5]
    return float(harmonicity(samples, centres).mean()) if len(centres) else np.nan


def harmonicity(samples: Floats, centres: NDArray[np.intp]) -> Floats:
    """Each frame's harmonics-to-noise ratio in dB, by forward cross-correlation (Boersma, 1993)."""
    frames = windows(samples.astype(np.float64), centres, _LONGEST + _LAGS)
    frames = frames - frames.mean(axis=1, keepdims=True)
    size = fft.next_fast_len(frames.shape[1], real=True)
    spectra = fft.rfft(frames[:, :_LONGEST], size).conj() * fft.rfft(frames, size)
    energy = np.cumsum(np.pad(frames**2, ((0, 0), (1, 0))), axis=1)
    powers = energy[:, _LONGEST : _LONGEST + _LAGS] - energy[:, :_LAGS]
    match = fft.irfft(spectra, size)[:, :_LAGS] / np.sqrt(powers * powers[:, :1] + TINY)
    return correlation_decibels(_highest_peak(match))


def _highest_peak(match: Floats) -> Floats:
    """A ratio of 30 dB is a peak of 0.999, so a parabola will not do: interpolate by sinc."""
    before, middle, after = (match[:, _SHORTEST + i : _LONGEST + i] for i in (-1, 0, 1))
    heights = np.where((middle > before) & (middle >= after), vertex(before, middle, after)[1], -1)
    lags = np.argpartition(-heights, _BEST_PEAKS, axis=1)[:, :_BEST_PEAKS] + _SHORTEST
    around = sliding_window_view(match, 2 * _SINC_DEPTH + 1, axis=1)
    around = around[np.arange(len(match))[:, None], lags - _SINC_DEPTH]
    distance = np.arange(-_SINC_DEPTH, _SINC_DEPTH + 1)[:, None] - np.linspace(-0.75, 0.75, 13)
    kernel = np.sinc(distance) * np.cos(np.pi / 2 * distance / (_SINC_DEPTH + 1)) ** 2
    fine = around.reshape(-1, len(kernel)) @ (kernel / kernel.sum(axis=0))
    return row_peaks(fine)[1].reshape(-1, _BEST_PEAKS).max(axis=1)


def cepstral_prominence(samples: Floats, track: PitchTrack, *, top: float) -> Floats:
    """The smoothed cepstral peak prominence in dB (Hillenbrand and Houde, 1996), every 4 ms.

    The spectrum is cut at `top` Hz or 5 kHz, whichever is lower.
    """
    size = 8 * fft.next_fast_len(len(samples) // 8 + 256, real=True)
    slow = fft.irfft(fft.rfft(samples, size), size * _CEPSTRUM_RATE // RATE)
    slow = slow[: len(samples) * _CEPSTRUM_RATE // RATE]
    emphasised = slow - np.float32(np.exp(-2 * np.pi * 50 / _CEPSTRUM_RATE)) * np.roll(slow, 1)
    frames = frames_of(emphasised, _CEPSTRUM_WINDOW, _CEPSTRUM_STEP)
    # As in Praat. It fills the spectrum's hole at 0 Hz, which is worth up to 0.8 dB.
    frames = (frames - frames.mean(axis=1, keepdims=True)) * _GAUSSIAN
    bins = int(top * _CEPSTRUM_SIZE / _CEPSTRUM_RATE)
    spectra = np.log(power_of(fft.rfft(frames, _CEPSTRUM_SIZE)[:, : bins + 1]) + TINY)
    spectra -= spectra.mean(axis=1, keepdims=True)
    cepstra = fft.irfft(spectra, _CEPSTRUM_SIZE)[:, :_QUEFRENCIES] ** 2
    levels = decibels(_smoothed(_smoothed(cepstra, _OVER_TIME).T, _OVER_QUEFRENCY).T)

    slope, intercept = _TREND @ levels[:, _TREND_FROM:].T
    first = int(_CEPSTRUM_RATE / np.fmax(HIGHEST, 1.2 * track.median))
    position, height = row_peaks(levels[:, first : int(_CEPSTRUM_RATE / LOWEST) + 2])
    return height - (slope * (position + first) + intercept)


def _smoothed(rows: Floats, weights: tuple[int, ...]) -> Floats:
    padded = np.pad(rows, [(len(weights) // 2,) * 2, (0, 0)], "symmetric")
    return reduce(np.add, (w * padded[i : i + len(rows)] for i, w in enumerate(weights)))


def excitation_agreement(samples: Floats, *, top: float, bands: int = 10) -> Floats:
    """How alike the envelopes of neighbouring bands are, as (frames, bands - 1) correlations.

    A glottal pulse excites all bands at once and turbulence does not, whatever the jitter. A
    frame's highest value is the glottal-to-noise excitation ratio (Michaelis and others, 1997).
    """
    size = 16 * fft.next_fast_len(len(samples) // 16 + 1)
    spectrum = fft.rfft(_residual(samples).astype(np.float32), size)
    width = int(size * top / RATE) * 2 // (bands + 1)
    pieces = sliding_window_view(spectrum, width)[:: width // 2][:bands]
    # Each band is moved down to 0 Hz, so that its envelope needs only a quarter of the rate.
    taper = np.hanning(width).astype(np.float32)
    envelopes = np.abs(fft.ifft(pieces * taper, size // 4))[:, : len(samples) // 4]
    frames = np.stack([frames_of(envelope, 200, 100) for envelope in envelopes], axis=1)
    frames -= frames.mean(axis=2, keepdims=True)
    frames /= np.linalg.norm(frames, axis=2, keepdims=True) + TINY
    lower, upper = frames[:, :-1], frames[:, 1:]
    return np.max([(lower * np.roll(upper, lag, axis=2)).sum(axis=2) for lag in (-1, 0, 1)], axis=0)


def _residual(samples: Floats, order: int = 18) -> Floats:
    """What linear prediction leaves once the vocal tract's resonances are taken out."""
    emphasised = samples[1:] - 0.97 * samples[:-1].astype(np.float64)
    power = power_of(fft.rfft(frames_of(emphasised, 512, 256) * np.hanning(512), 1024))
    lags = fft.irfft(power.mean(axis=0))[: order + 1]
    lags[0] = lags[0] * (1 + 1e-6) + TINY
    toeplitz = lags[np.abs(np.subtract.outer(np.arange(order), np.arange(order)))]
    return np.convolve(emphasised, np.r_[1, -np.linalg.solve(toeplitz, lags[1:])], "valid")
