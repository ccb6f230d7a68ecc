import numpy as np
import pytest
from llreval.pav_rocch import PAV, ROCCH
from llreval.quick_eval import scoreslabels_2_eer_cllr_mincllr
from scipy import special, stats
from sklearn.metrics import roc_curve

from speakerid.reporting import metrics


def random_trials(seed):
    rng = np.random.default_rng(seed)
    is_target = np.arange(300) % 4 == 0
    # Rounding makes ties, within and between the two kinds.
    return (rng.normal(size=300) + is_target).round(seed % 3), is_target, rng.integers(1, 4, 300)


@pytest.mark.parametrize("seed", range(6))
def test_det_curve_agrees_with_scikit_learn(seed):
    scores, is_target, weights = random_trials(seed)
    accepted, hits, _ = roc_curve(is_target, scores, sample_weight=weights, drop_intermediate=False)
    ours = metrics.det_curve(scores, is_target, weights)
    np.testing.assert_allclose(ours, [accepted[::-1], 1 - hits[::-1]], atol=1e-12)


@pytest.mark.parametrize(
    ("targets", "impostors", "expected"),
    [
        ([2, 3], [0, 1], 0.0),
        ([0, 1], [2, 3], 1.0),
        ([1, 1], [1, 1, 1], 0.5),
        ([1, 4, 5, 6], [0, 0.5, 0.7, 2], 0.25),
        ([-np.inf, 4, 5, 6], [0, 1, 2, 3], 0.25),
    ],
)
def test_equal_error_rate_of_cases_worked_by_hand(targets, impostors, expected):
    is_target = [True] * len(targets) + [False] * len(impostors)
    assert metrics.equal_error_rate(targets + impostors, is_target) == pytest.approx(expected)


def test_equal_error_rate_of_two_gaussians_is_the_tail_at_their_midpoint():
    is_target = np.arange(200_000) % 2 == 0
    scores = np.random.default_rng(0).normal(size=200_000) + 2 * is_target
    assert metrics.equal_error_rate(scores, is_target) == pytest.approx(stats.norm.sf(1), abs=0.003)


@pytest.mark.parametrize("kind", [True, False])
@pytest.mark.parametrize(
    "figure", [metrics.equal_error_rate, metrics.min_dcf, metrics.cllr, metrics.min_cllr]
)
def test_a_figure_needs_both_kinds_of_trial(figure, kind):
    assert np.isnan(figure([1, 2, 3], [kind] * 3))


@pytest.mark.parametrize("seed", range(6))
def test_costs_agree_with_llreval(seed):
    scores, is_target, _ = random_trials(seed)
    labels = is_target.astype(int)
    _, cllr, min_cllr = scoreslabels_2_eer_cllr_mincllr(scores, labels)
    assert metrics.cllr(scores, is_target) == pytest.approx(cllr)
    assert metrics.min_cllr(scores, is_target) == pytest.approx(min_cllr)
    for prior in (0.01, 0.05, 0.5, 0.9):
        cost = ROCCH(PAV(scores, labels)).Bayes_error_rate(special.logit(prior))
        assert metrics.min_dcf(scores, is_target, prior) == pytest.approx(
            cost / min(prior, 1 - prior)
        )


def test_cllr_of_huge_ratios_is_finite():
    assert metrics.cllr([-2000, -2000], [True, False]) == pytest.approx(1000 / np.log(2))


@pytest.mark.parametrize("seed", range(12))
def test_pooled_statistic_equals_repeating_the_rows(seed):
    rng = np.random.default_rng(seed)
    own = rng.integers(7, size=40)
    is_target = own[:, None] == np.arange(7)
    scores = (rng.normal(size=(40, 7)) + is_target).round(seed % 4)
    scores[:2] = -np.inf
    weights = rng.integers(0, 3, 40)
    repeated = scores.repeat(weights, axis=0).ravel(), is_target.repeat(weights, axis=0).ravel()
    pooled, weights = metrics.PooledTrials(scores, own), weights.astype(float)
    assert pooled.equal_error_rate(weights) == pytest.approx(metrics.equal_error_rate(*repeated))
    assert pooled.min_dcf(weights) == pytest.approx(metrics.min_dcf(*repeated))


def test_interval_of_independent_people_is_the_binomial_one():
    estimate = metrics.proportion(np.arange(400) < 100, np.arange(400))
    exact = stats.binomtest(100, 400).proportion_ci()
    assert estimate.value == 0.25
    assert (estimate.low, estimate.high) == pytest.approx(exact, abs=0.007)


def test_more_copies_of_each_person_add_no_certainty():
    events, people = np.arange(40) < 10, np.arange(40)
    once = metrics.proportion(events, people)
    assert metrics.proportion(events.repeat(10), people.repeat(10)) == once


def test_never_and_always_are_not_certain():
    people = np.arange(30).repeat(2)
    never = metrics.proportion(np.zeros(60), people)
    always = metrics.proportion(np.full(60, 3), people, trials=3)
    assert never.high == pytest.approx(stats.binomtest(0, 30).proportion_ci().high)
    assert always.low == pytest.approx(stats.binomtest(30, 30).proportion_ci().low)


def test_pairing_shows_a_difference_that_separate_intervals_hide():
    people = np.arange(100)
    worse, better = metrics.mean_of(people < 56), metrics.mean_of(people < 50)
    assert metrics.by_person(worse, people).low < metrics.by_person(better, people).high
    difference = metrics.paired_difference(worse, better, people)
    assert difference.value == pytest.approx(0.06)
    assert difference.low > 0
