"""A synthetic person: lasting traits, a slow drift from week to week, and chance in each take."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from speakerid.errors import SettingsError
from speakerid.synthetic.phrases import PASS_PHRASE, PHONES, PHRASES
from speakerid.synthetic.tract import HOP, RATE, Articulation, synthesise

# How far a trait moves, as a share of its spread between people.
WEEKLY_DRIFT = 0.14
TAKE_VARIATION = 0.16

_UPPER_FORMANTS_HZ = np.array([3450.0, 4500.0, 5550.0, 6550.0, 7500.0])
_BANDWIDTHS_HZ = np.array([80.0, 100.0, 150.0, 220.0, 300.0, 420.0, 600.0, 900.0])
_FORMANT_SPREAD = np.array([0.05, 0.05, 0.045, 0.045, 0.04, 0.03, 0.02, 0.01])
_TRANSITION = np.hanning(7)[1:-1] / 3
_PITCH_KNOTS = 5


class _Stream(IntEnum):
    """Keeps the random numbers of a person, a week and a take apart."""

    PERSON = 1
    WEEK = 2
    TAKE = 3


@dataclass(frozen=True)
class Voice:
    """Even seeds are men and odd seeds women."""

    seed: int

    @classmethod
    def from_seed(cls, seed: int) -> Self:
        """Return the voice that this non-negative number always gives."""
        return cls(seed)

    def say(
        self, phrase: str = PASS_PHRASE, *, take: int = 0, week: int = 0
    ) -> tuple[NDArray[np.float32], int]:
        """Return `(samples, rate)`: about 1.2 s of speech, with room noise under and around it."""
        if phrase not in PHRASES:
            raise SettingsError(f"a synthetic voice can say {' or '.join(PHRASES)}, not {phrase!r}")
        rng = np.random.default_rng([_Stream.TAKE, self.seed, week, take])
        articulation = self._articulate(phrase, _Traits(self.seed, week, rng), rng)
        return _record(synthesise(articulation, rng), rng), RATE

    def _articulate(self, phrase: str, traits: "_Traits", rng: np.random.Generator) -> Articulation:
        woman = self.seed % 2
        names, milliseconds = zip(*(x.split(":") for x in PHRASES[phrase].split()), strict=True)
        phones = [list(PHONES).index(name) for name in names]

        # Everyone has their own way with each phone, and their own rhythm.
        habits = traits.factors(0.05, (len(PHONES), 3))
        targets = np.array(list(PHONES.values()))
        targets[:, :3] *= habits
        targets[:, 3] *= traits.factors(0.15, len(PHONES))
        stretch = traits.factors(0.07) * traits.factors(0.1, len(PHONES))[phones]
        seconds = (
            np.array(milliseconds, float) / 1000 * stretch * rng.lognormal(0, 0.07, len(names))
        )
        frames = np.repeat(targets[phones], np.ceil(seconds * RATE / HOP).astype(int), axis=0)
        *lower, voicing, aspiration, hiss, hiss_centre, damping = _glide(frames).T

        upper = np.broadcast_to(_UPPER_FORMANTS_HZ, (len(frames), len(_UPPER_FORMANTS_HZ)))
        anatomy = traits.factors(_FORMANT_SPREAD, len(_FORMANT_SPREAD))
        melody = np.linspace(1.1, 0.85, _PITCH_KNOTS) * traits.factors(0.06, _PITCH_KNOTS)
        pitch = np.interp(
            np.linspace(0, _PITCH_KNOTS - 1, len(frames)), range(_PITCH_KNOTS), melody
        )
        pitch *= (
            (210 if woman else 118) * traits.factors(0.13) * rng.lognormal(0, 0.008, len(pitch))
        )
        time = np.linspace(0, 1, len(frames))
        fade = np.minimum(1, np.minimum(time / 0.03, (1 - time) / 0.1))
        return Articulation(
            pitch=pitch,
            formants=np.column_stack([*lower, upper]) * anatomy,
            bandwidths=np.outer(
                damping, _BANDWIDTHS_HZ * traits.factors(0.25, len(_BANDWIDTHS_HZ))
            ),
            voicing=fade * voicing,
            aspiration=fade * (aspiration + 0.03 * traits.factors(0.4) * voicing),
            hiss=fade * hiss * traits.factors(0.25),
            hiss_centre=hiss_centre * traits.factors(0.05),
            shortness=float((1.15 if woman else 1.0) * traits.factors(0.04)),
            glottal_corner=float((260 if woman else 180) * traits.factors(0.35)),
        )


class _Traits:
    """Deals out one person's traits, in a fixed order, as they are in one take."""

    def __init__(self, seed: int, week: int, take: np.random.Generator) -> None:
        weeks = (np.random.default_rng([_Stream.WEEK, seed, past]) for past in range(week))
        self._parts = [
            (1.0, np.random.default_rng([_Stream.PERSON, seed])),
            *((WEEKLY_DRIFT, rng) for rng in weeks),
            (TAKE_VARIATION, take),
        ]

    def factors(
        self, spread: float | NDArray[np.float64], shape: int | tuple[int, ...] = ()
    ) -> NDArray[np.float64]:
        """Return the next traits as factors near 1, whose logarithms have about this spread."""
        return np.exp(spread * sum(size * rng.standard_normal(shape) for size, rng in self._parts))


def _glide(targets: NDArray[np.float64]) -> NDArray[np.float64]:
    """Move smoothly from each row to the next, as a tongue must."""
    margin = len(_TRANSITION) // 2
    padded = np.pad(targets, [(margin, margin), (0, 0)], mode="edge")
    return np.lib.stride_tricks.sliding_window_view(padded, len(_TRANSITION), axis=0) @ _TRANSITION


def _record(speech: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
    """Put the speech in a quiet room, at a natural level, with a pause before and after."""
    before, after = (rng.uniform(0.15, 0.3, 2) * RATE).astype(int)
    level = rng.uniform(0.3, 0.6) / np.abs(speech).max()
    hiss = rng.standard_normal(before + len(speech) + after + 1, dtype=np.float32)
    room = (hiss[1:] + 0.8 * hiss[:-1]) * rng.uniform(3e-4, 6e-4)
    room[before:-after] += level * speech
    return room
