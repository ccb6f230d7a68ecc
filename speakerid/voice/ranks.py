"""Measures as normal scores, by their rank among the training recordings.

That tames the long tails of disordered voices, and no one measure can outvote the rest.
"""

import numpy as np
from scipy.special import ndtri

from speakerid.voice.acoustics.curves import Floats

_NORMAL_SCORES = np.linspace(-2.5, 2.5, 21)


def fit_quantiles(profiles: Floats) -> Floats:
    """(measures, 21): the known values of each column at normal scores from −2.5 to 2.5."""
    quantiles = np.zeros((profiles.shape[1], len(_NORMAL_SCORES)))
    counts = np.count_nonzero(~np.isnan(profiles), axis=0)
    ordered = np.sort(profiles.T)  # NaN goes last.
    for count in np.unique(counts[counts > 0]):
        ranks = ndtri((np.arange(count) + 0.5) / count)
        for column in np.flatnonzero(counts == count):
            quantiles[column] = np.interp(_NORMAL_SCORES, ranks, ordered[column, :count])
    return quantiles


def normal_scores(profiles: Floats, quantiles: Floats) -> Floats:
    """From −2.5 to 2.5, and 0 for a measure that is missing."""
    # Equal knots share their mean score, so that rounding cannot swing a common value.
    equal = quantiles[:, :, None] == quantiles[:, None, :]
    scores = equal @ _NORMAL_SCORES / equal.sum(axis=2)
    columns = [np.interp(*each) for each in zip(profiles.T, quantiles, scores, strict=True)]
    return np.nan_to_num(np.transpose(columns))


def open_scores(profiles: Floats, quantiles: Floats) -> Floats:
    """Normal scores that go on rising beyond the training values, at their mean slope."""
    lowest, highest = quantiles[:, 0], quantiles[:, -1]
    beyond = np.nan_to_num(profiles - np.clip(profiles, lowest, highest))
    slopes = np.ptp(_NORMAL_SCORES) / np.where(highest > lowest, highest - lowest, np.inf)
    return normal_scores(profiles, quantiles) + beyond * slopes
