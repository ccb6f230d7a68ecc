"""The calibrator's form and its fit, on trials whose true distribution is known."""

import numpy as np
import pytest
import scipy.stats

from speakerid.recipes.passphrase.voices import CALIBRATOR
from speakerid.recogniser.calibrator.fitting import LabelledTrials, fit_calibrator
from speakerid.recogniser.calibrator.model import (
    Calibrator,
    calibrator_arrays,
    load_calibrator,
    student_to_normal,
)
from speakerid.training.priors import PRIORS

PLAIN = {
    "general": {"score": 1.0},
    "prior_mean": {"one": 0.0, "noise": 0.0},
    "log_spread": {"one": 0.0},
    "margin": {"one": 0.0},
    "certainty": {"one": 1.0},
    "log_freedom": {"one": 8.0},
    "adapted_spread": {"one": 1.0},
}


@pytest.mark.parametrize("freedom", [6, 15, 100])
def test_student_scores_keep_their_tail_areas(freedom):
    scores = np.linspace(-6, 8, 29)
    exact = scipy.stats.norm.isf(scipy.stats.t.sf(scores, freedom))
    np.testing.assert_allclose(student_to_normal(scores, freedom), exact, atol=0.04)


def test_a_fit_finds_how_noise_raises_impostors_and_keeps_the_promise():
    def trials(seed, count=20_000):
        rng = np.random.default_rng(seed)
        noise, is_target = rng.random(count), rng.random(count) < 0.1
        score = 1 + 2 * noise + 0.5 * rng.standard_normal(count) + 2 * is_target
        ones, condition = np.ones(count), (3 * noise).astype(int)
        measures = {"score": score, "noise": noise}
        return LabelledTrials(measures, is_target, ones > 0, condition, ones, ones, ones)

    trained = {"prior_mean.one", "prior_mean.noise", "log_spread.one", "margin.one"}
    weights = fit_calibrator(PLAIN, trained, trials(0))
    assert weights["prior_mean"] == pytest.approx({"one": 1, "noise": 2}, abs=0.1)
    assert weights["general"] == PLAIN["general"]
    unseen = trials(1, 100_000)
    passed = Calibrator(weights)(unseen.measures) > 2.326
    assert passed[~unseen.is_target].mean() <= 0.015
    assert passed[unseen.is_target].mean() >= 0.9


@pytest.mark.parametrize("trust", [-20, 20])
def test_peers_lower_the_impostors_mean_only_if_trusted_but_always_raise_it(trust):
    gates = dict.fromkeys(["same_register", "one_device", "usual_device"], {"one": 20})  # noqa: RUF024
    weights = PLAIN | gates | {"same_words": {"one": trust}, "peers": {"one": 3}}
    calibrator = Calibrator(weights | {"peer_mean": {"peer_mean": 1}})
    lower, level, higher = calibrator({"score": 0, "noise": 0, "peer_mean": np.array([-1, 0, 1])})
    assert (level, higher) == pytest.approx((0, -0.75), abs=0.01)
    assert lower == pytest.approx(0.75 if trust > 0 else 0, abs=0.01)


def test_a_background_may_carry_its_own_calibrator():
    assert load_calibrator(CALIBRATOR, calibrator_arrays(CALIBRATOR, PLAIN)).weights == PLAIN
    assert load_calibrator(CALIBRATOR, calibrator_arrays("other", PLAIN)).weights != PLAIN


def test_the_shipped_weights_are_a_fit_of_todays_priors():
    shipped = load_calibrator(CALIBRATOR, {}).weights
    assert shipped.keys() == PRIORS.keys()
    for term, priors in PRIORS.items():
        assert [*shipped[term]] == [measure.removeprefix("=") for measure in priors]
        fixed = {key[1:]: weight for key, weight in priors.items() if key.startswith("=")}
        assert fixed.items() <= shipped[term].items()
