"""Scoring against a bank's own speakers, once enough of them say the same thing.

Spaces that are learnt from them know the words and the devices in use, and the other speakers
show, for each probe, what an impostor would score.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speakerid.features.augmentation import Noise
from speakerid.features.envelope import Envelope
from speakerid.model_files import nest, section
from speakerid.recipes.base import Arrays
from speakerid.recipes.passphrase.arrays import quantise, restore, unit
from speakerid.recipes.passphrase.cohort import (
    against_the_rest,
    impostor_spread,
    speaker_bias,
    student_to_normal,
)
from speakerid.recipes.passphrase.general import General
from speakerid.recipes.passphrase.outsiders import (
    learn_usual_sound,
    outsider_bias,
    sound_deviations,
)
from speakerid.recipes.passphrase.scorer import Reading, Scores, fisher, nearness, numbers
from speakerid.recipes.passphrase.settings import Settings
from speakerid.recipes.passphrase.space import Condition, Space, Speaker, View, fit_space

LEAST_SPEAKERS = 12
CONDITIONS = {
    "quiet": Condition(
        floor=2e-5,
        noise=Noise(chance=0.7, snr=(8, 35)),
        copy_share=0.4,
        take_weight=0.25,
        copy_weight=0.125,
        spare_own=True,
    ),
    "noisy": Condition(
        floor=2e-4,
        noise=Noise(chance=1.0, snr=(8, 24)),
        copy_share=0.9,
        take_weight=0.125,
        copy_weight=0.125,
        spare_own=False,
    ),
}

_NOISIER_DB = (4.0, 16.0)  # below the population's SNR, over which the noisy space takes over
_CLEAN_DB = 38.0  # a higher SNR makes no difference
_REGISTER_ENDS = 12 * np.log2([110, 210])
_PITCH_SPREAD = 1.5  # semitones between two takes of one speaker
_PITCH_SLIPS = 0.1  # for raised voices and octave errors
_LOST_FREEDOM = 4  # the claimed speaker, the mean, and two for spaces fitted to the same people
_NEARLY_ACCEPTED = 2.0
_SECOND_CHANCE = 0.3  # taken from the background's score, as two tests pass more impostors than one
_NEAR_SEMITONES = 3.0
_LEAST_ALIKE = 0.15


class Population:
    """The learnt spaces, and the cohort: the population's own vectors in each."""

    def __init__(self, settings: Settings, general: General, learnt: Arrays, tail: float) -> None:
        self._settings = settings
        self._general = general
        self._registers = learnt["registers"]
        self._usual = section("usual", learnt)
        self._snr = float(learnt["snr"])
        self.spaces = _spaces(settings, general.space.view.bands, learnt)
        names = [name for name in (*CONDITIONS, general.name) if f"cohort.{name}" in learnt]
        self._cohorts = {name: restore(f"cohort.{name}", learnt) for name in names}
        self._biases = {name: learnt[f"bias.{name}"] for name in names}
        size = len(self._cohorts["quiet"])
        self._general_weight = settings.general_weight(size)
        # Impostors' scores have heavy tails, more so when their spread is judged from few.
        self._freedom = 1 / (1 / tail + 1 / (size - _LOST_FREEDOM))

    def has_voices_like(self, takes: Speaker) -> bool:
        """Say whether enough of the population is pitched near this speaker.

        Among men alone, any woman would stand out as the one woman who is enrolled.
        """
        # All very low voices are alike, and so are all very high ones.
        own = np.clip(_register(takes), *_REGISTER_ENDS)
        alike = np.abs(self._registers.clip(*_REGISTER_ENDS) - own) <= _NEAR_SEMITONES
        return bool(alike.sum() >= max(4, len(alike) * _LEAST_ALIKE))

    def detail(
        self, takes: Speaker, general: Arrays, word_deviation: float | None = None
    ) -> dict[str, NDArray[Any]]:
        """Return this scorer's part of a voiceprint, given the general scorer's part."""
        detail = {"register": np.array(_register(takes))}
        for name, space in self.spaces.items():
            detail |= quantise(name, unit(space.speaker(space.takes(takes))))
        signs = sound_deviations(takes, self._general.space, self.spaces["quiet"], self._usual)
        if word_deviation is not None:
            signs.append(word_deviation)
        detail["outsider_bias"] = np.array(outsider_bias(signs))
        for name, cohort in self._cohorts.items():
            bias = speaker_bias(
                restore(name, {**general, **detail}), cohort, self._settings.hub_weight
            )
            detail[f"{name}_bias"] = np.array(bias)
        return detail

    def read(self, probe: Sequence[Envelope]) -> Reading:
        """Prepare a probe, given in pieces."""
        spaces = self.spaces | {self._general.name: self._general.space}
        weights = {name: weight for name, weight in self._weights(probe[0]).items() if weight}
        placed = {name: spaces[name].probe(probe) for name in weights}
        vectors = {name: unit(vector) for name, vector in placed.items()}
        parts = {n: fisher(self._cohorts[n] @ v) - self._biases[n] for n, v in vectors.items()}
        gains = {name: weights[name] / impostor_spread(part) for name, part in parts.items()}
        pitch_gain = self._settings.pitch_weight * sum(weights.values())
        register = _register(probe[:1])
        by_pitch = pitch_gain * _pitch_match(self._registers - register)
        cohort = sum((gains[name] * part for name, part in parts.items()), by_pitch)

        def scores(details: Sequence[Arrays]) -> Scores:
            fused = sum(
                gains[name] * (nearness(name, details, vector) - numbers(f"{name}_bias", details))
                for name, vector in vectors.items()
            )
            fused += pitch_gain * _pitch_match(numbers("register", details) - register)
            strict = fused - sum(gains.values()) * numbers("outsider_bias", details)
            both = against_the_rest(np.array([fused, strict]), cohort)
            plain, strict = student_to_normal(both, self._freedom)
            # Outsiders keep their rank among the refused, but pass only on the strict score.
            found = np.maximum(strict, np.minimum(plain, _NEARLY_ACCEPTED))
            if self._general.name not in placed:
                return found
            # A small cohort cannot vouch for even a perfect match, but the background can.
            alone = self._general.scores(placed[self._general.name], details)
            return np.maximum(found, alone - _SECOND_CHANCE)

        lead = max(weights, key=weights.__getitem__)
        return Reading(lead, vectors[lead], scores)

    def _weights(self, probe: Envelope) -> dict[str, float]:
        noisy = 0.0
        if "noisy" in self.spaces:
            noisy = float(np.interp(self._snr - probe.snr, _NOISIER_DB, (0, 1)))
        return {"quiet": 1 - noisy, "noisy": noisy, self._general.name: self._general_weight}


def learn_population(
    settings: Settings, general: General, speakers: Sequence[Speaker]
) -> dict[str, NDArray[Any]]:
    """Return a `Population`'s arrays."""
    snr = min(np.median([take.snr for takes in speakers for take in takes]), _CLEAN_DB)
    learnt = {"snr": np.array(snr, np.float32)}
    learnt["registers"] = np.array([_register(takes) for takes in speakers])
    cohorts = {}
    for name in CONDITIONS if settings.noisy_space else ["quiet"]:
        view = View(CONDITIONS[name], general.space.view.bands, settings.copies)
        arrays, supervectors = fit_space(view, speakers, settings.components, settings.rank)
        learnt |= nest(name, arrays)
        space = Space(view, arrays)
        cohorts[name] = unit(np.array([space.speaker(space.place(own)) for own in supervectors]))
        if name == "quiet":
            learnt |= nest("usual", learn_usual_sound(speakers, general.space, space))
    if settings.general_weight(len(speakers)):
        space = general.space
        cohorts[general.name] = unit(np.array([space.speaker(space.takes(t)) for t in speakers]))
    for name, cohort in cohorts.items():
        learnt |= quantise(f"cohort.{name}", cohort)
        learnt[f"bias.{name}"] = np.array(
            [speaker_bias(v, cohort, settings.hub_weight) for v in cohort]
        )
    return learnt


def _spaces(settings: Settings, bands: int, learnt: Arrays) -> dict[str, Space]:
    return {
        name: Space(View(condition, bands, settings.copies), arrays)
        for name, condition in CONDITIONS.items()
        if (arrays := section(name, learnt))
    }


def _register(takes: Speaker) -> float:
    """Return a speaker's pitch in semitones."""
    return float(12 * np.log2(np.median([take.pitch for take in takes])))


def _pitch_match(semitones: Scores) -> Scores:
    """Return the log likelihood of these differences in pitch, if the speaker is the same."""
    return np.log(np.exp(-0.5 * (semitones / _PITCH_SPREAD) ** 2) + _PITCH_SLIPS)
