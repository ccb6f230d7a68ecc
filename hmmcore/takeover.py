"""Takes over models that hmmlearn or scikit-learn has fitted, without importing either."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from hmmcore.categorical import CategoricalHMM
from hmmcore.gmm import GMM
from hmmcore.hmm import GMMHMM
from hmmcore.poisson import PoissonHMM

# Those libraries have next to no floor, so ours must not move a variance in the first update.
_VARIANCE_FLOOR = 1e-6


def from_fitted(model: Any) -> GMM | GMMHMM | CategoricalHMM | PoissonHMM:
    """The same model in hmmcore, ready to score, or to go on training with `refine`."""
    lineage = (f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(model).mro())
    name = next((name for name in lineage if name in _CONVERTERS), None)
    if name is None:
        raise ValueError(f"from_fitted takes {', '.join(_CONVERTERS)}; got {type(model).__name__}")
    try:
        return _CONVERTERS[name](model)
    except AttributeError as error:
        raise ValueError(f"this {name} is not fitted: {error}") from error


def _gaussian_mixture(model: Any) -> GMM:
    arrays = model.weights_, model.means_, model.covariances_
    ours = GMM.from_parameters(*arrays, covariance_type=model.covariance_type)
    return ours.set_params(variance_floor=_VARIANCE_FLOOR)


def _gaussian_hmm(model: Any) -> GMMHMM:
    kind, means = model.covariance_type, np.asarray(model.means_)
    # `covars_` gives a fitted spherical model a matrix for each state and feature.
    covars = np.asarray(model._covars_)
    if kind == "tied":
        covars = np.broadcast_to(covars, (len(means), *covars.shape))
    elif kind == "spherical":
        covars = covars.reshape(len(means), -1).mean(axis=1, keepdims=True)
    else:
        covars = covars[:, None]
    return _mixture_hmm(model, np.ones((len(means), 1)), means[:, None], covars, kind)


def _gmm_hmm(model: Any) -> GMMHMM:
    kind, covars = model.covariance_type, np.asarray(model.covars_)
    if kind == "tied" and model.n_mix == 1:  # there, states never share a covariance
        kind, covars = "full", covars[:, None]
    return _mixture_hmm(model, model.weights_, model.means_, covars, kind)


def _mixture_hmm(model: Any, weights: Any, means: Any, covars: Any, kind: str) -> GMMHMM:
    ours = GMMHMM.from_parameters(
        model.startprob_, model.transmat_, weights, means, covars, covariance_type=kind
    )
    return ours.set_params(variance_floor=_VARIANCE_FLOOR)


_CONVERTERS: dict[str, Callable[[Any], GMM | GMMHMM | CategoricalHMM | PoissonHMM]] = {
    "hmmlearn.GaussianHMM": _gaussian_hmm,
    "hmmlearn.GMMHMM": _gmm_hmm,
    "hmmlearn.CategoricalHMM": lambda model: CategoricalHMM.from_parameters(
        model.startprob_, model.transmat_, model.emissionprob_
    ),
    "hmmlearn.PoissonHMM": lambda model: PoissonHMM.from_parameters(
        model.startprob_, model.transmat_, model.lambdas_
    ),
    "sklearn.GaussianMixture": _gaussian_mixture,
}
