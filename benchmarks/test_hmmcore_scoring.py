"""Many small models on one short sequence, which is what identifying a speaker costs."""

from dataclasses import replace

import kaldi_hmm_gmm
import numpy as np
import pytest
from numpy.testing import assert_allclose

import hmmcore
from hmmcore import ModelSet
from tests.hmmcore.reference import random_model

EACH, POOLED = "Kaldi's emissions, a model a call", "Kaldi's emissions, 20 models a call"


def speakers(count, states=6, n_mix=5, features=25, *, pruned=False):
    """Left-to-right models that may end anywhere, as the peers' do."""
    rng = np.random.default_rng(0)
    sizes = rng.integers(2, states + 1, count) if pruned else [states] * count
    models = (
        random_model(rng, size, n_mix, features, "left-right", pruned=pruned) for size in sizes
    )
    return [replace(model, end_states=None) for model in models]


def probe(frames=128, features=25):
    return np.random.default_rng(1).normal(size=(frames, features)).astype(np.float32)


def with_hmmlearn(references, X):
    peers = [reference.in_hmmlearn() for reference in references]
    return lambda: [peer.score(X) for peer in peers]


def with_kaldi(references, X, together):
    """Kaldi scores the Gaussians of `together` models in each call. 20 is its quickest."""
    mixtures = [
        in_kaldi(references[at : at + together], X) for at in range(0, len(references), together)
    ]
    return lambda: [mixture.log_likelihoods_matrix(X)[-1, -1] for mixture in mixtures]


def in_kaldi(references, X):
    means, covars = (
        np.reshape([getattr(model, name) for model in references], (-1, X.shape[1]))
        for name in ("means", "covars")
    )
    mixture = kaldi_hmm_gmm.DiagGmm(*means.shape)
    mixture.set_weights(np.ravel([model.weights for model in references]))
    mixture.set_invvars_and_means(1 / covars, means)
    mixture.compute_gconsts()
    return mixture


def test_200_models(race):
    references, X = speakers(200), probe()
    models = ModelSet(reference.build() for reference in references)
    powers, terms = np.hstack([X, X**2]), probe(50, 6000)
    product = powers @ terms
    targets = {
        "avx512": {"hmmlearn": 250, EACH: 8, POOLED: 8, "bare sgemm": 1 / 1.5},
        "avx2": {"hmmlearn": 100},
    }
    outcome = race(
        f"score 200 models, 6 x 5 x 25, 128 frames, {hmmcore.instruction_set()}",
        lambda: models.score(X),
        {
            "bare sgemm": lambda: np.matmul(powers, terms, out=product),
            EACH: with_kaldi(references, X, 1),
            POOLED: with_kaldi(references, X, 20),
            "hmmlearn": with_hmmlearn(references, X),
        },
        targets=targets.get(hmmcore.instruction_set()),
    )
    for side in [
        "ours",
        *race.on_slower_kernels(outcome, lambda: models.score(X), targets=targets),
    ]:
        assert_allclose(outcome.results[side], outcome.results["hmmlearn"], rtol=1e-6)
    expected = [reference.component_scores(X)[-1, -1, -1] for reference in references]
    assert_allclose(outcome.results[EACH], expected, rtol=1e-4)


OTHER_SHAPES = {
    "1 model": lambda: (speakers(1), probe()),
    "10,000 models": lambda: (speakers(10_000), probe()),
    "37 models, 7 x 3 x 39, 77 frames": lambda: (speakers(37, 7, 3, 39), probe(77, 39)),
    "50 models, 3 x 11 x 13, 901 frames": lambda: (speakers(50, 3, 11, 13), probe(901, 13)),
    "200 pruned models of 2 to 9 states": lambda: (speakers(200, 9, 8, pruned=True), probe()),
    "200 models, float64 in column order": lambda: (speakers(200), probe().astype(float, "F")),
}


@pytest.mark.filterwarnings("ignore:divide by zero")  # hmmlearn takes the log of pruned weights
@pytest.mark.parametrize("shape", OTHER_SHAPES)
def test_other_shapes(race, shape):
    references, X = OTHER_SHAPES[shape]()
    models = ModelSet(reference.build() for reference in references)
    outcome = race(
        f"score {shape}", lambda: models.score(X), {"hmmlearn": with_hmmlearn(references, X)}
    )
    assert_allclose(outcome.results["ours"], outcome.results["hmmlearn"], rtol=1e-6)


def test_building_and_scoring_a_few_phrase_models(race):
    """The pass-phrase recipe makes its models afresh for each probe, so overheads count."""
    rng, X = np.random.default_rng(0), probe(100, 20)
    references = [
        replace(random_model(rng, states, 1, 20, "skips"), end_states=None)
        for states in (20, 30, 40, 50, 60)
    ]
    outcome = race(
        "build and score 5 models of 20 to 60 states x 1 x 20, 100 frames",
        lambda: ModelSet(reference.build() for reference in references).score(X),
        {
            "hmmlearn": lambda: [
                reference.in_fastest_hmmlearn("scaling").score(X) for reference in references
            ]
        },
    )
    assert_allclose(outcome.results["ours"], outcome.results["hmmlearn"], rtol=1e-6)


def test_200_models_against_pomegranate(race):
    pytest.importorskip("pomegranate")
    import torch
    from pomegranate.distributions import Normal
    from pomegranate.gmm import GeneralMixtureModel
    from pomegranate.hmm import DenseHMM

    def in_pomegranate(model):
        start, moves, weights, means, covars = (
            torch.tensor(array, dtype=torch.float32) for array in list(vars(model).values())[:5]
        )
        states = [
            GeneralMixtureModel(
                [
                    Normal(*pair, covariance_type="diag")
                    for pair in zip(means[j], covars[j], strict=True)
                ],
                priors=weights[j],
            )
            for j in range(6)
        ]
        return DenseHMM(states, edges=moves, starts=start, ends=torch.ones(6))

    torch.set_num_threads(1)
    references, X = speakers(200), probe()
    models = ModelSet(reference.build() for reference in references)
    peers, batch = list(map(in_pomegranate, references)), torch.tensor(X[None])
    outcome = race(
        "score 200 models, 6 x 5 x 25, 128 frames",
        lambda: models.score(X),
        {"pomegranate": lambda: [peer.log_probability(batch).item() for peer in peers]},
    )
    assert_allclose(outcome.results["ours"], outcome.results["pomegranate"], rtol=1e-4)
