"""Where the vowel is in a recording, whether it is one, and how high the recording reaches."""

import numpy as np
from scipy import fft

from speakerid.features.runs import find_runs
from speakerid.voice.acoustics.curves import RATE, Floats, decibels, frames_of
from speakerid.voice.acoustics.pitch import STEP, PitchTrack

LONGEST_VOWEL = 10 * RATE
"""Of a longer vowel the middle is analysed, which bounds time and memory."""

_RANGE = 20  # dB below the loudest part that still belong to the vowel
_CLICK = 11  # frames; a median over these removes a click
_LONGEST_BREAK = 25  # frames
_EDGE = 3  # frames dropped where the vowel starts or stops, which say nothing of its quality
_SHORTEST_STRETCH = 5  # frames

_BAND = 125  # Hz
_CLIFF = 27  # dB
_LEAST_FORMANTS = 3e-3  # a share of the power; the weakest of a thousand clinic vowels has 0.04
_TAPER = np.kaiser(1024, 14).astype(np.float32)


def loud_span(samples: Floats) -> slice:
    """The loud stretch that holds the most sound, short breaks included."""
    frames = frames_of(samples, STEP, STEP)
    power = np.pad(np.einsum("ij,ij->i", frames, frames), _CLICK // 2, mode="reflect")
    level = decibels(np.median(frames_of(power, _CLICK, 1), axis=1))
    start, stop = _main_run(level > level.max() - _RANGE)
    span = _inside(start, stop, len(level), len(samples))
    excess = max(span.stop - span.start - LONGEST_VOWEL, 0) // 2
    return slice(span.start + excess, span.stop - excess)


def voiced_span(track: PitchTrack, length: int) -> slice:
    """What is left of `length` samples without a long unvoiced start or end, such as noise."""
    voiced = np.zeros(len(track.voiced), bool)
    for stretch in track.stretches():
        voiced[stretch] = stretch.stop - stretch.start >= _SHORTEST_STRETCH
    if voiced.sum() < _LONGEST_BREAK:
        return slice(0, length)
    first, last = np.flatnonzero(voiced)[[0, -1]]
    margin = _EDGE * STEP
    start = track.centres[first] + margin if first > _LONGEST_BREAK else 0
    stop = track.centres[last] - margin if len(voiced) - last > _LONGEST_BREAK else length
    return slice(int(start), int(stop))


def _main_run(flags: np.ndarray) -> tuple[int, int]:
    pieces = np.column_stack(find_runs(flags))
    breaks = np.flatnonzero(pieces[1:, 0] - pieces[:-1, 1] > _LONGEST_BREAK) + 1
    best = max(np.split(pieces, breaks), key=lambda group: np.diff(group).sum())
    return int(best[0, 0]), int(best[-1, 1])


def _inside(start: int, stop: int, frames: int, length: int) -> slice:
    edge = _EDGE if stop - start > 4 * _EDGE else 0
    return slice(
        (start + edge) * STEP if start > 0 else 0, (stop - edge) * STEP if stop < frames else length
    )


def highest_frequency(samples: Floats) -> float:
    """The Hz at which the spectrum falls off a cliff for good, whatever rate the file states.

    A voice's spectrum slopes down to its own noise. Only a filter or a codec cuts it so steeply.
    """
    level = decibels(np.median(_band_powers(samples), axis=0))
    ceiling = np.maximum.accumulate(level[::-1])[::-1]
    # From 2 kHz up, the lowest of the 500 Hz below each edge against all that is 500 Hz above it.
    edges = np.arange(2000 // _BAND, len(level) - 5)
    fall = frames_of(level, 4, 1).min(axis=1)[edges - 4] - ceiling[edges + 4]
    cliffs = edges[fall > _CLIFF]
    if len(cliffs) == 0:
        return RATE / 2
    passband = level[cliffs[0] - 4 : cliffs[0]].min()
    return float(np.argmax(ceiling < passband - _CLIFF / 2) * _BAND)


def is_hum_or_tone(samples: Floats) -> bool:
    """Whether the sound lacks a vowel's formants: it is all below 500 Hz, or all in one place."""
    power = _band_powers(samples).mean(axis=0)
    power = np.maximum(power - np.median(power), 0)  # Even noise is no formant.
    peak = int(power.argmax())
    elsewhere = power.sum() - power[max(peak - 1, 0) : peak + 2].sum()
    return bool(min(power[500 // _BAND :].sum(), elsewhere) < _LEAST_FORMANTS * power.sum())


def _band_powers(samples: Floats) -> Floats:
    """(frames, bands) powers, through a window that leaks too little to hide a cut-off."""
    spectra = fft.rfft(frames_of(samples, len(_TAPER), len(_TAPER) // 2) * _TAPER)[:, :-1]
    return (np.abs(spectra) ** 2).reshape(len(spectra), RATE // 2 // _BAND, -1).mean(axis=2)
