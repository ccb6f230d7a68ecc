"""Find where the speech is in a recording, or say that there is none."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from speakerid.audio import Audio
from speakerid.features._scans import above_noise, sustained_peak, widened
from speakerid.features.runs import find_runs
from speakerid.features.spectra import fft_size, power_spectra
from speakerid.features.tones import find_tones

RATE = 16000
HOP = 160
"""Samples between the frames that `Speech.active` describes."""

NO_SPEECH = "no speech"
TOO_SHORT = "too short"

_FRAME = 320
# Hz. The lowest edge leaves out hum and rumble.
_EDGES = np.array([150, 350, 600, 900, 1300, 1800, 2500, 3500, 4400, 5600, 7200])
_BINS = np.arange(fft_size(_FRAME) // 2 + 1)
_BAND_OF_BIN = np.searchsorted(_EDGES * fft_size(_FRAME) // RATE, _BINS, "right") - 1
_BANDS = (_BAND_OF_BIN[:, None] == np.arange(len(_EDGES) - 1)).astype(np.float32)
_SILENCE = 1e-12
_CLIFF = 33  # dB
_CLIFF_FRAME = 512
_CLIFF_REACH = 6  # frames from a tone within which such a long one may hear its clicks
_CLIFF_BINS = _EDGES[-5:] * _CLIFF_FRAME // RATE

_SHORTEST_SPEECH = 12  # frames
_SHORTEST_SYLLABLE = 5  # frames; anything briefer is a click
_LONGEST_CLOSURE = 20  # frames between a vowel and a consonant of the same word
_MARGIN = 3  # frames
_NOISE_REACH = 40  # frames
EDGE_REACH = 18
"""Frames by which a word may overhang the place where a search has found it."""

_LEAST_RISE = 5.0  # dB above the noise that speech reaches at its loudest
_ACTIVE_RISE = 2.2  # dB
_SYLLABLE_RANGE = 15.0  # dB below the peak
_ACTIVE_RANGE = 38.0  # dB below the peak


@dataclass(frozen=True)
class Speech:
    """A 16 kHz recording and what was found in it."""

    audio: Audio
    active: NDArray[np.bool_]
    """For each 10 ms, whether it is part of a word. Pauses between words are False."""
    snr: float
    """The speech's level above the noise, in dB."""
    bandwidth: float
    """The highest frequency that the recording carries, in Hz."""
    problem: str | None
    """Why the recording cannot be scored: "no speech", "too short" or None."""
    offset: int = 0
    """The samples that came before `audio`, if that is part of something longer."""

    @cached_property
    def start(self) -> int:
        """The first sample of the first word."""
        return int(self.active.argmax()) * HOP if self.active.any() else 0

    @cached_property
    def stop(self) -> int:
        """The sample after the last word."""
        if not self.active.any():
            return 0
        return (len(self.active) - 1 - int(self.active[::-1].argmax())) * HOP + _FRAME

    @property
    def samples(self) -> NDArray[np.float32]:
        """The samples from the first word to the last."""
        return self.audio.samples[self.start : self.stop]

    @property
    def span(self) -> tuple[float, float]:
        """When the first word starts and the last ends, in seconds."""
        return (self.offset + self.start) / RATE, (self.offset + self.stop) / RATE

    def overlaps(self, other: "Speech") -> bool:
        """Say whether a good part of the shorter of two spans lies within the other."""
        starts, ends = zip(self.span, other.span, strict=True)
        shorter = min(ends[0] - starts[0], ends[1] - starts[1])
        return min(ends) - max(starts) > shorter / 3


def surroundings(place: slice) -> slice:
    """Return the frames that `speech_at` looks at. A stream cannot wait for many after a place."""
    return slice(max(place.start - EDGE_REACH - _NOISE_REACH, 0), place.stop + EDGE_REACH + 2)


def speech_at(audio: Audio, place: slice) -> Speech:
    """Return the words at a place, in frames, at which a search has found a phrase."""
    around = surroundings(place)
    part = replace(audio, samples=audio.samples[around.start * HOP : around.stop * HOP])
    speech = find_speech(part, near=slice(place.start - around.start, place.stop - around.start))
    return replace(speech, offset=around.start * HOP)


def find_speech(audio: Audio, *, near: slice | None = None) -> Speech:
    """Mark the words in a 16 kHz recording. The result does not depend on its level.

    With `near`, only the words in those frames are marked, however loud the rest is.
    """
    bandwidth = min(audio.source_rate, RATE) / 2
    if len(audio.samples) < _FRAME + _SHORTEST_SPEECH * HOP:
        return Speech(audio, np.zeros(0, bool), 0.0, bandwidth, TOO_SHORT)

    bands, tones = _band_powers(audio.samples)
    if _is_upsampled_telephone(audio.samples, tones):
        bandwidth = min(bandwidth, 4000.0)
    bands = bands[:, : np.count_nonzero(_EDGES[:-1] < max(bandwidth - 500, 1000))]
    bands[tones] = _SILENCE
    noise = _noise_floor(bands, _sounding(audio.samples) & ~tones)
    rise, level = above_noise(bands, noise, _SILENCE)
    place = near or slice(None)
    if _sustained_peak(rise[place]) < _LEAST_RISE:
        return Speech(audio, np.zeros(len(bands), bool), 0.0, bandwidth, NO_SPEECH)

    peak = _sustained_peak(level[place])
    sound = (rise > _ACTIVE_RISE) & (level > peak - _ACTIVE_RANGE)
    if near:
        sound = _confined(sound, near)
    active = _words(sound, loud=sound & (level > peak - _SYLLABLE_RANGE)) & ~tones
    if not (spoken := np.count_nonzero(active)):
        return Speech(audio, active, 0.0, bandwidth, NO_SPEECH)
    snr = float(_decibels(bands[active].sum() / spoken / noise.sum()))
    too_short = spoken < _SHORTEST_SPEECH + 2 * _MARGIN
    return Speech(audio, active, snr, bandwidth, TOO_SHORT if too_short else None)


def _band_powers(samples: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Return (frames, bands) powers of the samples scaled to a peak of 1, and which are tones."""
    scaled = samples / max(float(np.abs(samples).max()), _SILENCE)
    power = power_spectra(scaled, length=_FRAME, hop=HOP, preemphasis=0)
    bands = power @ _BANDS + np.float32(_SILENCE)
    return bands, find_tones(power, RATE / fft_size(_FRAME))


def _is_upsampled_telephone(samples: NDArray[np.float32], tones: NDArray[np.bool_]) -> bool:
    """Say whether the spectrum falls off a cliff at 4 kHz, whatever rate the file states."""
    # A Hamming window's leakage would hide the cliff.
    power = power_spectra(
        samples, length=_CLIFF_FRAME, hop=_CLIFF_FRAME, preemphasis=0, window=np.hanning
    )
    # A chime may have been mixed in later, at the file's own rate.
    starts = np.arange(len(power)) * _CLIFF_FRAME // HOP
    speech = ~widened(tones, _CLIFF_REACH).take(starts, mode="clip")
    below, _, *above, _ = np.add.reduceat(speech.astype(np.float32) @ power, _CLIFF_BINS).tolist()
    return bool(below > 10 ** (_CLIFF / 10) * sum(above))


def _sounding(samples: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Say which frames hold no digital silence, which is any constant once DC is removed."""
    swing = np.ptp(samples[: len(samples) // HOP * HOP].reshape(-1, HOP), axis=1)
    moving = swing > 1e-5 * swing.max()
    return moving[:-1] & moving[1:]


def _noise_floor(bands: NDArray[np.float32], sounding: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Return each band's mean power in the quietest of the sounding frames near the loud ones.

    What comes long before or after the words, such as another room's hiss, says little of them.
    """
    level = _decibels(bands.sum(axis=1))
    loud = level > _sustained_peak(level) - _SYLLABLE_RANGE
    nearby = bands[sounding & widened(loud, _NOISE_REACH)]
    if not len(nearby):
        return bands[0]
    ranked = np.log(nearby).sum(axis=1).argsort()
    # The very quietest frames may straddle a cut or a fade.
    quiet = ranked[len(ranked) // 25 : len(ranked) // 5 + 1]
    return nearby[quiet].sum(axis=0) / len(quiet)


def _confined(sound: NDArray[np.bool_], near: slice) -> NDArray[np.bool_]:
    """Keep the sound in some frames, and any that stops soon beyond them.

    A search often misses a weak first or last consonant. What goes on for longer is another word.
    """
    kept = sound.copy()
    for outwards in (kept[: near.start][::-1], kept[near.stop :]):
        pauses = np.flatnonzero(~outwards[: EDGE_REACH + 1])
        outwards[pauses.max(initial=0) :] = False
    return kept


def _words(sound: NDArray[np.bool_], *, loud: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Keep each run of sound that holds a syllable, and the weaker runs close beside one."""
    starts, stops = find_runs(sound)
    runs = [
        slice(start, stop)
        for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)
        if stop - start >= _SHORTEST_SYLLABLE
    ]
    syllables, words = np.zeros((2, len(sound)), bool)
    for run in runs:
        syllables[run] = np.count_nonzero(loud[run]) >= _SHORTEST_SYLLABLE
    near = widened(syllables, _LONGEST_CLOSURE)
    for run in runs:
        words[run] = np.count_nonzero(near[run]) > 0
    return widened(words, _MARGIN)


def _sustained_peak(values: NDArray[np.float32]) -> float:
    """Return the highest value that lasts a syllable, which a click does not."""
    return sustained_peak(values, _SHORTEST_SYLLABLE + 1)


def _decibels(power: NDArray[np.float32]) -> NDArray[np.float32]:
    return 10 * np.log10(power + _SILENCE)
