"""How well some speech fits a phrase: the numbers from which the phrase score is calibrated."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmcore import KeywordSearch
from speakerid.features.cepstra import cepstra
from speakerid.features.envelope import NARROW, Envelope
from speakerid.features.spectra import Frames
from speakerid.model_files import Arrays
from speakerid.recogniser.back_end.vectors import unit
from speakerid.recogniser.simd._loops import follow_paths, mean_and_least
from speakerid.recogniser.spotter.sounds import Sounds, log_power, normalised
from speakerid.recogniser.spotter.states import Chains, align, state_means

Values = NDArray[np.float64]

_FRAMES_PER_STATE = 2.5
_MOST_STATES = 200
_SHRINKAGE = 0.2
_MOVES = {"stay": -0.5, "advance": -0.9, "skip": -2.0}  # as suits that many frames a state
_WORST_RATIO = -12  # nats, so that one click does not decide
_OUTSIDE = -2  # the ratio of a frame before or after the phrase, which may be a breath
_COSINE_NATS = 8  # weighs cosines against those moves
_WORD_FRAMES = 25
_WORD_STATES = round(_WORD_FRAMES / _FRAMES_PER_STATE)
_OWN_TAKES = 5
_LONGEST = 1000  # frames; longer speech is no phrase, and only these are looked at
_TIMBRE = cepstra(np.eye(NARROW, dtype=np.float32), 16, first=8)
_SAME_TIMBRE = 0.1  # a squared distance, below that between two takes
_OTHER_PITCH = 0.3  # in log hertz; beyond it, a voice is simply another


class Measures(NamedTuple):
    """One value of each for every phrase.

    A ratio is a frame's log-likelihood ratio against the filler. A state's shortfall is its mean
    ratio in the enrolled takes less that in this speech.
    """

    ratio: Values
    loud_ratio: Values
    """Loud frames count most, as they owe least to the room and to where the speech was cut."""
    worst_ratio: Values
    """Over the worst-fitting quarter of a second, which is about a short word."""
    shortfall: Values
    worst_shortfall: Values
    """Over as many states. Another mood lowers all of them; another word lowers only its own."""
    cosine: Values
    """Between frames and their states, with loud frames counting most."""
    own_ratio: Values
    """Of the enrolled takes themselves."""
    fewness: Values
    """One over the number of takes. With few, `own_ratio` is flattered."""
    length: Values
    """The log of the phrase's seconds, up to one. Few longer ones were trained on."""
    pitch_gap: Values
    timbre_gap: Values
    """Between the fine shapes of the long-term spectra. Like pitch, it owes little to the words."""


class _Paths(NamedTuple):
    """Each chain's best paths through some frames, by ratio and by cosine."""

    ratios: Values
    """Of shape (chains, frames)."""
    cosines: Values
    state_ratios: Values
    """The mean for each state."""


def phrase_model(sounds: Sounds, takes: Sequence[Envelope]) -> dict[str, NDArray[Any]]:
    """Return the arrays that `measure` needs of a phrase."""
    frames = [sounds.project(normalised(take))[:_LONGEST] for take in takes]
    states = state_means(frames, align(frames, _FRAMES_PER_STATE, _MOST_STATES), _SHRINKAGE)
    chain = Chains([states])
    usual = [_best_paths(sounds, one, chain).state_ratios for one in frames[:_OWN_TAKES]]
    length, pitch = np.median([(take.active.sum(), take.pitch) for take in takes], axis=0)
    timbre = np.mean([_loudness_and_timbre(take)[1] for take in takes], axis=0)
    return {
        "phrase_states": np.column_stack([states, np.mean(usual, axis=0)]).astype(np.float16),
        "phrase_facts": np.array([length, pitch, len(takes), *timbre], np.float32),
    }


def phrase_frames(model: Arrays) -> float:
    """Return how many frames of speech the phrase usually takes."""
    return float(model["phrase_facts"][0])


def measure(sounds: Sounds, probe: Envelope, models: Sequence[Arrays]) -> Measures:
    """Compare all of a probe's speech with each of some phrases."""
    chains = Chains([model["phrase_states"][:, :-1] for model in models])
    usual = np.concatenate([model["phrase_states"][:, -1] for model in models], dtype=np.float64)
    facts = np.array([model["phrase_facts"] for model in models])
    frames, pitch, takes = facts[:, :3].T
    loudness, timbre = _loudness_and_timbre(probe)
    along, cosines, by_state = _best_paths(
        sounds, sounds.project(normalised(probe))[:_LONGEST], chains
    )

    later = along[:, 1:]
    _, worst_ratio = mean_and_least(
        later.ravel(), np.full(len(later), later.shape[1]), _WORD_FRAMES
    )
    surplus, least_surplus = mean_and_least(by_state - usual, chains.sizes, _WORD_STATES)
    return Measures(
        ratio=along.sum(axis=1) / along.shape[1],
        loud_ratio=along @ loudness,
        worst_ratio=worst_ratio,
        shortfall=-surplus,
        worst_shortfall=-least_surplus,
        cosine=cosines @ loudness,
        own_ratio=np.add.reduceat(usual, chains.firsts) / chains.sizes,
        fewness=1 / takes,
        length=np.log(np.minimum(frames / 100, 1)),
        pitch_gap=np.minimum(np.abs(np.log(probe.pitch / pitch)), _OTHER_PITCH),
        timbre_gap=np.log(np.square(facts[:, 3:] - timbre).sum(axis=1) + _SAME_TIMBRE),
    )


def _best_paths(sounds: Sounds, frames: Frames, chains: Chains) -> _Paths:
    ratios = np.maximum(chains.ratios(frames, sounds.filler.score_samples(frames)), _WORST_RATIO)
    cosines = unit(frames) @ unit(chains.means).T
    search = KeywordSearch(chains.sizes, **_MOVES)
    # A stranger's ratios may be so low that the best path by them leaves out most of the phrase.
    (along, _, by_state), (_, cosines_along, _) = (
        follow_paths(search.align(gains + 1), chains.sizes, ratios, cosines, _OUTSIDE)
        for gains in (ratios - _OUTSIDE, _COSINE_NATS * cosines)
    )
    return _Paths(along, cosines_along, by_state)


def _loudness_and_timbre(take: Envelope) -> tuple[Values, Values]:
    """Return weights for the active frames that add up to 1, and their mean fine cepstrum."""
    logs = log_power(take)[take.active][:_LONGEST]
    loudness = logs.sum(axis=1)
    loudness -= loudness.min() - 1
    return loudness / loudness.sum(), logs.sum(axis=0) @ _TIMBRE / len(logs)
