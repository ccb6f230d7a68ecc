"""How far a speaker stands outside the population, by their words, room or microphone.

An impostor who shares those would stand out from the cohort in the same way, and so pass for them.
"""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speakerid.features.augmentation import with_another_tract
from speakerid.recipes.base import Arrays
from speakerid.recipes.passphrase.arrays import unit
from speakerid.recipes.passphrase.space import Space, Speaker

_TAKES = 4
_SAMPLE = 64  # speakers
_WARPS = (1.3, 1 / 1.3)  # far enough that little of the voice is left
_LEAST_SPREADS = (0.015, 0.03)  # so that a very uniform bank has no outsiders by chance
_ORDINARY = 1.8  # standard deviations, which members reach by chance
_BIAS_PER_DEVIATION = 0.08
_MOST_BIAS = 0.25


def outsider_bias(deviations: Sequence[float]) -> float:
    """Return what an impostor's cosine gains, given how many deviations out each sign lies."""
    combined = sum(deviations) / len(deviations) ** 0.5
    return float(np.clip(_BIAS_PER_DEVIATION * (combined - _ORDINARY), 0, _MOST_BIAS))


def sound_deviations(takes: Speaker, general: Space, quiet: Space, usual: Arrays) -> list[float]:
    """Return two signs: unlikeness to the members, and the surroundings' share of the vector."""
    unlikeness = -unit(general.probe(takes[:_TAKES])) @ usual["centre"]
    signs = np.array([unlikeness, _surroundings(takes, quiet)])
    return ((signs - usual["medians"]) / usual["spreads"]).tolist()


def learn_usual_sound(
    speakers: Sequence[Speaker], general: Space, quiet: Space
) -> dict[str, NDArray[Any]]:
    """Return what `sound_deviations` needs to know of the members."""
    sample = speakers[:: -(-len(speakers) // _SAMPLE)]
    vectors = unit(np.array([general.probe(takes[:_TAKES]) for takes in sample]))
    centre, count = vectors.mean(axis=0), len(sample)
    # A member's likeness with themselves, which is 1, is taken out.
    unlikeness = -(count * (vectors @ centre) - 1) / (count - 1)
    signs = np.array([unlikeness, [_surroundings(takes, quiet) for takes in sample]])
    spreads = np.hypot([robust_spread(sign) for sign in signs], _LEAST_SPREADS)
    return {"centre": centre, "medians": np.median(signs, axis=1), "spreads": spreads}


def robust_spread(values: NDArray[np.floating]) -> float:
    """Return a standard deviation that a few outsiders among the members do not widen."""
    return float(np.ptp(np.quantile(values, [0.2, 0.8]))) / (2 * NormalDist().inv_cdf(0.8))


def _surroundings(takes: Speaker, space: Space) -> float:
    """Return the cosine that is left when another vocal tract makes the same takes."""
    others = [with_another_tract(take, warp) for take in takes[:_TAKES] for warp in _WARPS]
    return float(space.probe(others) @ unit(space.probe(takes[:_TAKES])))
