"""From voice scores to log-likelihood ratios."""

import numpy as np
from numpy.typing import NDArray

from speakerid.network.network import Network
from speakerid.recipes.base import Recipe
from speakerid.recipes.fused.embeddings import separation_ratio
from speakerid.recipes.passphrase import PassphraseRecipe
from speakerid.recogniser.calibrator.fusion import fuse, second_share

# A logistic regression on the supervectors' scores, in which each protocol counts alike.
_SLOPE, _EVEN_ODDS = 2.3, 1.0


def network_gain(recipe: Recipe, network: Network | None) -> float:
    """Return how many times further a network puts true speakers from impostors."""
    if network is None or not isinstance(recipe, PassphraseRecipe):
        return 1
    ratio = separation_ratio(network.scale, recipe, narrow=False)
    return float(fuse(1, ratio, second_share(ratio)))


def log_likelihood_ratios(voice: NDArray[np.float64], gain: float) -> NDArray[np.float64]:
    """Return natural logarithms. A trial without a finite score favours neither side."""
    return np.where(np.isfinite(voice), _SLOPE * gain * (voice - _EVEN_ODDS * gain), 0)
