"""Random models of every family in hmmlearn, which is an oracle for all but GMMHMM's variances."""

import hmmlearn.hmm
import numpy as np

from tests.hmmcore.reference import random_model

COVARIANCE_TYPES = ["diag", "full", "tied", "spherical"]
FAMILIES = [*COVARIANCE_TYPES, "categorical", "poisson"]


def random_matrices(rng, *shape):
    """Covariances of shape (..., features, features) that are far from diagonal."""
    roots = rng.normal(size=(*shape, 2 * shape[-1] + 1))
    return roots @ roots.mT / roots.shape[-1]


def random_covars(rng, covariance_type, *shape):
    """For means of this shape. The axis before the features is the one that "tied" ties."""
    return {
        "diag": lambda: rng.uniform(0.5, 2, shape),
        "spherical": lambda: rng.uniform(0.5, 2, shape[:-1]),
        "full": lambda: random_matrices(rng, *shape),
        "tied": lambda: random_matrices(rng, *shape[:-2], shape[-1]),
    }[covariance_type]()


def random_peer(rng, family, states, width, topology="ergodic", *, n_mix=None, spread=1.0):
    """`width` counts features or symbols. `fit` goes on from these parameters, with no priors."""
    settings = {"init_params": "", "tol": -np.inf}
    if family == "categorical":
        peer = hmmlearn.hmm.CategoricalHMM(states, **settings)
        peer.emissionprob_ = rng.dirichlet(np.ones(width), states)
    elif family == "poisson":
        peer = hmmlearn.hmm.PoissonHMM(states, **settings)
        peer.lambdas_ = rng.uniform(3, 8, (states, width))
    elif n_mix is None:
        peer = hmmlearn.hmm.GaussianHMM(states, family, covars_prior=0, **settings)
        peer.means_ = rng.normal(0, spread, (states, width))
        peer.covars_ = random_covars(rng, family, states, width)
    else:
        peer = hmmlearn.hmm.GMMHMM(states, n_mix, covariance_type=family, **settings)
        peer.weights_ = rng.dirichlet(np.full(n_mix, 5), states)
        peer.means_ = rng.normal(0, spread, (states, n_mix, width))
        peer.covars_ = random_covars(rng, family, states, n_mix, width)
    chain = random_model(rng, states, 1, 1, topology)
    peer.n_features, peer.startprob_, peer.transmat_ = width, chain.startprob, chain.transmat
    return peer
