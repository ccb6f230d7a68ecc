"""A network's scale: what its cosines are for impostors, and how far true speakers stand out."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from speakerid.model_files import Arrays
from speakerid.network.reference import Reference
from speakerid.recogniser.back_end.vectors import Vectors, fisher, unit

Floats = NDArray[np.float64]

# The reference set's ranges. Beyond them nothing is known, so a measure counts as at the end.
_SECONDS = (0.3, 3.0)
_SNR = (5.0, 35.0)
_TAIL, _NORMAL_TAIL_MEAN = 0.99, 2.665  # the mean of a standard normal's top 1%
_LEAST_SPREAD = 1e-3


@dataclass(frozen=True)
class Scale:
    """Scores are Fisher-transformed cosines between two takes, after centring.

    `mean`, `log_spread` and `separation` are weights on the mean of their `quality_terms`.
    """

    centre: Vectors
    mean: Floats
    """Of impostors who share the speaker's words, device and room."""
    log_spread: Floats
    """Theirs too, but widened until a normal distribution has their upper tail."""
    separation: Floats
    """The distance between them and true speakers, d-prime."""
    between_groups: Floats
    """How far one group's impostors lie from the mean, in spreads."""

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(*(arrays[field.name] for field in fields(cls)))

    def place(self, embeddings: Vectors) -> Vectors:
        """Return centred unit vectors."""
        return unit(unit(embeddings) - self.centre)


def quality_terms(qualities: NDArray[np.floating]) -> Floats:
    """Return what a scale is linear in, for `Quality` rows."""
    seconds, snr, narrow = np.asarray(qualities, float).T
    terms = np.ones_like(snr), np.log(np.clip(seconds, *_SECONDS)), np.clip(snr, *_SNR), narrow
    return np.stack(terms, axis=-1)


def measure_scale(embeddings: Vectors, reference: Reference) -> Scale:
    """Fit a scale to every pair of takes within each group of the reference set."""
    centre = unit(embeddings).mean(axis=0)
    vectors, terms = unit(unit(embeddings) - centre), quality_terms(reference.quality)
    one, other = np.nonzero(np.triu(reference.group[:, None] == reference.group, 1))
    scores, terms = fisher(np.vecdot(vectors[one], vectors[other])), (terms[one] + terms[other]) / 2
    target = reference.speaker[one] == reference.speaker[other]

    def fit(values: Floats, chosen: NDArray[np.bool_]) -> Floats:
        return np.linalg.lstsq(terms[chosen], values[chosen])[0].astype(float)

    mean = fit(scores, ~target)
    residuals = scores - terms @ mean
    # The logarithm of a normal variable's size is its spread's, plus noise with a fixed mean.
    log_spread = fit(np.log(np.abs(residuals) + _LEAST_SPREAD), ~target)
    standard = residuals / np.exp(terms @ log_spread)
    impostors = standard[~target]
    tail = impostors[impostors >= np.quantile(impostors, _TAIL)].mean() / _NORMAL_TAIL_MEAN
    widening = max(impostors.std(), tail, 1)
    log_spread[0] += np.log(widening)
    standard /= widening

    gap = fit(standard, target)
    target_variance = np.var((standard - terms @ gap)[target])
    group = reference.group[one[~target]]
    group_means = np.bincount(group, standard[~target]) / np.bincount(group)
    separation = gap / np.sqrt((1 + target_variance) / 2)
    return Scale(centre, mean, log_spread, separation, np.array(group_means.std()))
