"""The background's view of one band, and the scale that makes all backgrounds read alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from speakerid.features.envelope import Envelope
from speakerid.model_files import Arrays
from speakerid.recipes.passphrase.views import GENERAL, GENERAL_COPIES, View
from speakerid.recogniser.back_end.vectors import fisher, unit


class Scale(NamedTuple):
    """What a view gives for different people who say the same words, in the reference set."""

    mean: float
    spread: float
    nuisance: float
    """The usual cosine between their nuisances."""
    offset: float

    @property
    def high(self) -> float:
        """The score that few of them pass, which is the calibrator's unit."""
        return self.mean + 2 * self.spread


def general_view(arrays: Arrays, bands: int) -> View:
    """Return the view that a background's "voice" arrays make."""
    return View(GENERAL, arrays, bands=bands, copies=GENERAL_COPIES)


def measure_scale(view: View, phrases: Sequence[Sequence[Envelope]]) -> Scale:
    """Measure it on some phrases, each of which has one take from each of many people."""
    scores, nuisances, offsets = [], [], []
    for takes in phrases:
        vectors, nuisance, offset = map(
            np.array, zip(*(view.probe([t])[:3] for t in takes), strict=True)
        )
        pairs = np.triu_indices(len(takes), 1)
        scores.append(fisher(vectors @ vectors.T)[pairs])
        nuisances.append((unit(nuisance) @ unit(nuisance).T)[pairs])
        offsets.append(offset)
    pooled, nuisance, offset = (np.concatenate(parts) for parts in (scores, nuisances, offsets))
    # Rounded, so that every machine makes the same background of the same file.
    return Scale(
        *np.round([pooled.mean(), pooled.std(), nuisance.mean(), offset.mean()], 3).tolist()
    )
