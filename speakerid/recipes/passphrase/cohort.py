"""Normalising scores by those of a cohort: the population's own speakers."""

import numpy as np

from speakerid.recipes.passphrase.arrays import Vectors
from speakerid.recipes.passphrase.scorer import Scores

_OWN_COSINE = 0.7  # nobody else comes this near a speaker
_NEIGHBOURS = 15  # one speaker in so many is a near one
# Far below what different people give. One person under many names has only rounding for a spread.
_LEAST_COSINE_SPREAD, _LEAST_FUSED_SPREAD = 0.005, 0.3


def speaker_bias(vector: Vectors, cohort: Vectors, hub_weight: float) -> float:
    """Return how much a speaker scores for anyone: more, if many voices are near theirs."""
    nearness = np.sort(cohort @ vector)
    if nearness[-1] > _OWN_COSINE:
        nearness = nearness[:-1]
    near = nearness[-max(3, len(cohort) // _NEIGHBOURS) :]
    return float((1 - hub_weight) * nearness.mean() + hub_weight * near.mean())


def impostor_spread(cohort: Scores) -> float:
    """Return the spread of scores without the best, who may well be the person speaking."""
    return max(float(np.sort(cohort)[:-1].std()), _LEAST_COSINE_SPREAD)


def against_the_rest(scores: Scores, cohort: Scores) -> Scores:
    """Return Student's t of each score, against a cohort from which that score is taken out.

    A probe that plainly belongs to one speaker thus widens the spread for all the others.
    """
    centre, rest = cohort.mean(), len(cohort) - 1
    own = scores.clip(cohort.min(), cohort.max()) - centre
    squares = cohort.var() * len(cohort) - own**2 * len(cohort) / rest
    spread = np.sqrt(squares.clip(min=0) / (rest - 1) * (1 + 1 / rest))
    return (scores - centre + own / rest) / spread.clip(min=_LEAST_FUSED_SPREAD)


def student_to_normal(scores: Scores, freedom: float) -> Scores:
    """Return the normal values with nearly the tail areas of these Student's t values."""
    return np.sign(scores) * np.sqrt((freedom - 0.5) * np.log1p(scores**2 / freedom))
