"""How much of a voice is noise: harmonics-to-noise ratio, cepstral peak prominence and GNE."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from speakerid.voice.acoustics.curves import (
    RATE,
    TINY,
    Floats,
    correlation_decibels,
    decibels,
    frames_of,
    row_peaks,
    vertex,
    windows,
)
from speakerid.voice.acoustics.pitch import HIGHEST, LOWEST, PitchTrack

_LONGEST = int(RATE / LOWEST)
_SHORTEST = int(RATE / HIGHEST)
_SINC_DEPTH = 16
_BEST_PEAKS = 4

_CEPSTRUM_WINDOW = RATE // 10
_CEPSTRUM_STEP = RATE // 250
_CEPSTRUM_TOP = 5000
_FRAMES_AVERAGED = 5  # 20 ms
_QUEFRENCIES_AVERAGED = 5  # 0.5 ms


def harmonicity(samples: Floats, track: PitchTrack) -> Floats:
    """Each frame's harmonics-to-noise ratio in dB, by forward cross-correlation (Boersma, 1993)."""
    lags = _LONGEST + _SINC_DEPTH + 2
    frames = windows(samples.astype(np.float64), track.centres, _LONGEST + lags)
    frames = frames - frames.mean(axis=1, keepdims=True)
    size = fft.next_fast_len(frames.shape[1], real=True)
    spectra = fft.rfft(frames[:, :_LONGEST], size).conj() * fft.rfft(frames, size)
    energy = np.cumsum(np.pad(frames**2, ((0, 0), (1, 0))), axis=1)
    powers = energy[:, _LONGEST : _LONGEST + lags] - energy[:, :lags]
    match = fft.irfft(spectra, size)[:, :lags] / np.sqrt(powers * powers[:, :1] + TINY)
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


def cepstral_prominence(samples: Floats, *, top: float = _CEPSTRUM_TOP) -> Floats:
    """The smoothed cepstral peak prominence in dB (Hillenbrand and Houde, 1996), every 4 ms.

    The spectrum is cut at `top` Hz or 5 kHz, whichever is lower.
    """
    emphasised = samples[1:] - np.float32(np.exp(-2 * np.pi * 50 / RATE)) * samples[:-1]
    gaussian = np.exp(-48 * np.linspace(-0.5, 0.5, _CEPSTRUM_WINDOW, dtype=np.float32) ** 2)
    frames = frames_of(emphasised, _CEPSTRUM_WINDOW, _CEPSTRUM_STEP, least=_FRAMES_AVERAGED)
    bins = int(min(top, _CEPSTRUM_TOP) * _CEPSTRUM_WINDOW / RATE)
    spectra = np.log(np.abs(fft.rfft(frames * gaussian)[:, : bins + 1]) ** 2 + TINY)
    spectra -= spectra.mean(axis=1, keepdims=True)
    rate = 2 * _CEPSTRUM_TOP
    cepstra = fft.irfft(spectra, _CEPSTRUM_WINDOW * rate // RATE)[:, : rate // 20] ** 2
    cepstra = _moving_sum(_moving_sum(cepstra, _FRAMES_AVERAGED).T, _QUEFRENCIES_AVERAGED).T
    levels = decibels(cepstra)
    quefrency = np.arange(levels.shape[1]) + _QUEFRENCIES_AVERAGED // 2

    trend = quefrency >= rate // 1000
    design = np.column_stack([quefrency[trend], np.ones(trend.sum())])
    slope, intercept = np.linalg.pinv(design) @ levels[:, trend].T
    search = (quefrency >= rate / HIGHEST - 1) & (quefrency <= rate / LOWEST + 1)
    position, height = row_peaks(levels[:, search])
    return height - (slope * (position + quefrency[search][0]) + intercept)


def _moving_sum(rows: Floats, count: int) -> Floats:
    stop = len(rows) - count + 1
    return np.sum([rows[first : first + stop] for first in range(count)], axis=0)


def excitation_agreement(samples: Floats, *, top: float, bands: int = 10) -> Floats:
    """How alike the envelopes of neighbouring bands are, as (frames, bands - 1) correlations.

    A glottal pulse excites all bands at once and turbulence does not, whatever the jitter. A
    frame's highest value is the glottal-to-noise excitation ratio (Michaelis and others, 1997).
    """
    size = 16 * fft.next_fast_len(len(samples) // 16 + 1)
    spectrum = fft.rfft(_residual(samples), size)
    width = int(size * top / RATE) * 2 // (bands + 1)
    pieces = sliding_window_view(spectrum, width)[:: width // 2][:bands]
    # Each band is moved down to 0 Hz, so that its envelope needs only a quarter of the rate.
    envelopes = np.abs(fft.ifft(pieces * np.hanning(width), size // 4))[:, : len(samples) // 4]
    frames = np.stack([frames_of(envelope, 200, 100) for envelope in envelopes], axis=1)
    frames -= frames.mean(axis=2, keepdims=True)
    frames /= np.linalg.norm(frames, axis=2, keepdims=True) + TINY
    lower, upper = frames[:, :-1], frames[:, 1:]
    return np.max([(lower * np.roll(upper, lag, axis=2)).sum(axis=2) for lag in (-1, 0, 1)], axis=0)


def _residual(samples: Floats, order: int = 18) -> Floats:
    """What linear prediction leaves once the vocal tract's resonances are taken out."""
    emphasised = samples[1:] - 0.97 * samples[:-1].astype(np.float64)
    power = np.abs(fft.rfft(frames_of(emphasised, 512, 256) * np.hanning(512), 1024)) ** 2
    lags = fft.irfft(power.mean(axis=0))[: order + 1]
    lags[0] = lags[0] * (1 + 1e-6) + TINY
    toeplitz = lags[np.abs(np.subtract.outer(np.arange(order), np.arange(order)))]
    return np.convolve(emphasised, np.r_[1, -np.linalg.solve(toeplitz, lags[1:])], "valid")
