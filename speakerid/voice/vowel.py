"""A recording cut to its sustained vowel, with each analysis of it made at most once."""

from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from speakerid.audio import Recording, load_audio
from speakerid.features.cepstra import cepstra
from speakerid.features.filterbanks import filter_bank, log_energies
from speakerid.features.spectra import Frames, fft_size, power_spectra
from speakerid.voice.acoustics.curves import RATE, TINY, Floats
from speakerid.voice.acoustics.cycles import Cycles, find_cycles
from speakerid.voice.acoustics.pitch import STEP, PitchTrack, track_pitch
from speakerid.voice.acoustics.span import highest_frequency, is_hum_or_tone, loud_span, voiced_span

FULL_BAND = 7000
"""The Hz up to which models listen. Resamplers and codecs disagree above it."""
TELEPHONE_BAND = 3200
"""The same for a recording that came by telephone, or at 8 kHz."""

TOO_SHORT = "too short"
NO_STEADY_VOICING = "no steady voicing"
CLIPPED = "clipped"

_SHORTEST = 0.25  # s
_SHORTEST_ANALYSIS = RATE // 10
_LEAST_VOICED = 1 / 3
_MOST_CLIPPED = 0.02
_WIDEST_SPREAD = 5.0  # the roughest of a thousand clinic vowels has 4.6, and read speech over 6
_SPREAD_IN_A_SECOND = 5.5
_LONGEST_PIECE = 2 * RATE

Result = TypeVar("Result")
Settings = ParamSpec("Settings")


@dataclass(eq=False)
class Vowel:
    """Pass these in place of recordings to fit or score many models on one analysis."""

    name: str
    samples: NDArray[np.float32]
    """At 16 kHz with an RMS of 1, so that nothing depends on the level."""
    seconds: float
    bandwidth: float
    """The highest frequency that the recording carries, in Hz."""
    clipped: float
    """The share of the recording's samples that sit at the rails."""
    track: PitchTrack
    analyses: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @cached_property
    def cycles(self) -> Cycles:
        return find_cycles(self.samples, self.track)

    @cached_property
    def problem(self) -> str | None:
        """Why this is no usable vowel: "too short", "no steady voicing", "clipped" or None."""
        if self.seconds < _SHORTEST:
            return TOO_SHORT
        voiced = self.track.voiced.mean()
        if voiced < _LEAST_VOICED or is_hum_or_tone(self.samples):
            return NO_STEADY_VOICING
        # Words are voiced too, but their spectrum moves. A word has little time to move in, so a
        # sound that is short or partly voiced must be the steadier.
        shape = cepstra(self.energies(24, top=min(self.band, 4000)), 8)
        spread = np.linalg.norm(shape - np.median(shape, axis=0), axis=1).mean()
        allowed = _SPREAD_IN_A_SECOND * np.sqrt(voiced * min(self.seconds, 1))
        if spread > min(allowed, _WIDEST_SPREAD):
            return NO_STEADY_VOICING
        return CLIPPED if self.clipped > _MOST_CLIPPED else None

    @property
    def band(self) -> int:
        """The Hz up to which the recording is safely clear of its own cut-off."""
        return min(FULL_BAND, int(0.95 * self.bandwidth) // 100 * 100)

    def energies(self, n_filters: int, *, top: int, length: int = 400, hop: int = STEP) -> Frames:
        """Log mel energies up to `top` Hz, as (frames, n_filters); by default 25 ms every 10."""
        filters = filter_bank(n_filters, n_fft=fft_size(length), high=top)
        return log_energies(power_spectra(self.samples, length=length, hop=hop), filters)

    def with_samples(self, samples: Floats, top: int = FULL_BAND) -> Self:
        """The same recording with another sound, of which all above `top` Hz is dropped."""
        if top < FULL_BAND:
            # The cosine transform mirrors the ends, so that they do not ring.
            frequency = np.arange(len(samples)) * RATE / 2 / len(samples)
            samples = fft.idct(fft.dct(samples) * np.clip((top - frequency) / 100, 0, 1))
        prepared = _prepared(samples)
        return replace(self, samples=prepared, track=track_pitch(prepared), analyses={})


def read_vowel(recording: Recording | Vowel) -> Vowel:
    """Decode a recording and drop the silence, noise and clicks around its vowel."""
    if isinstance(recording, Vowel):
        return recording
    audio = load_audio(recording, rate=RATE)
    samples = audio.samples[loud_span(audio.samples)]
    track = track_pitch(_prepared(samples))
    voiced = samples[voiced_span(track, len(samples))]
    prepared = _prepared(voiced)
    if len(voiced) < len(samples):
        track = track_pitch(prepared)
    bandwidth = min(audio.source_rate / 2, highest_frequency(prepared))
    return Vowel(audio.name, prepared, len(voiced) / RATE, bandwidth, audio.clipped, track)


def shared_band(vowels: Iterable[Vowel]) -> int:
    """The Hz up to which all of these reach. Above it a model would learn the equipment."""
    return min((vowel.band for vowel in vowels if not vowel.problem), default=FULL_BAND)


def served_bands(vowels: Iterable[Vowel]) -> list[int]:
    """The bands that a model of these vowels gets, the widest first."""
    widest = shared_band(vowels)
    return [widest, TELEPHONE_BAND] if widest > TELEPHONE_BAND else [widest]


def choose_band(vowel: Vowel, bands: Collection[int]) -> int:
    """The widest band that the vowel fills, or else the narrowest."""
    return max((top for top in bands if top <= vowel.bandwidth), default=min(bands))


def remembered(
    analyse: Callable[Concatenate[Vowel, Settings], Result],
) -> Callable[Concatenate[Vowel, Settings], Result]:
    """Keep each result of `analyse` on the vowel, where it also travels between processes."""

    @wraps(analyse)
    def lookup(vowel: Vowel, /, *args: Settings.args, **named: Settings.kwargs) -> Result:
        key = (analyse.__name__, *args, *named.items())
        if key not in vowel.analyses:
            vowel.analyses[key] = analyse(vowel, *args, **named)
        return vowel.analyses[key]

    return lookup


def pieces(vowel: Vowel) -> list[Vowel]:
    """The vowel in equal parts of at most two seconds."""
    count = -(-len(vowel.samples) // _LONGEST_PIECE)
    if count == 1:
        return [vowel]
    return [vowel.with_samples(part) for part in np.array_split(vowel.samples, count)]


def within_band(vowel: Vowel, top: int) -> Vowel:
    """The vowel without what lies above `top` Hz, which would sway even its pitch and jitter."""
    return vowel if top >= FULL_BAND else _low_passed(vowel, top)


@remembered
def _low_passed(vowel: Vowel, top: int) -> Vowel:
    return vowel.with_samples(vowel.samples, top)


def _prepared(samples: Floats) -> NDArray[np.float32]:
    padded = np.pad(samples.astype(np.float64), (0, max(_SHORTEST_ANALYSIS - len(samples), 0)))
    padded -= padded.mean()
    return (padded / (padded.std() + TINY)).astype(np.float32)
