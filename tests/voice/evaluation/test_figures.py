from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from speakerid.errors import ModelError, SettingsError
from speakerid.reporting.metrics import equal_error_rate
from speakerid.voice.evaluation.figures import age_matched_auc, auc, eer, summarise
from speakerid.voice.evaluation.study import SPLITS, Study
from speakerid.voice.evaluation.trials import Entrant, Trial, pool, without_audio
from speakerid.voice.sheet import Sheet


def study_of(labels, subjects=None, ages=None, sexes=None, **options):
    subjects = range(len(labels)) if subjects is None else subjects
    return Study.of(Sheet([], list(labels), list(map(str, subjects)), ages, sexes), **options)


@pytest.fixture(scope="module")
def case():
    rng = np.random.default_rng(0)
    ill = rng.random(120) < 0.6
    ages, sexes = (rng.integers(20, 50, 120) + 15 * ill).tolist(), rng.choice(["f", "m"], 120)
    # "cancer" sorts first, and is still the positive class.
    study = study_of(np.where(ill, "cancer", "other"), ages=ages, sexes=sexes.tolist())
    scores = (ill + rng.normal(size=120)).round(1)
    chance = 1 / (1 + np.exp(-scores))
    trial = Trial(
        np.arange(120), np.zeros(120, int), scores, (scores <= 0.5) * 1, np.c_[chance, 1 - chance]
    )
    return study, trial, ill, summarise(study, (Entrant("svm"), [trial]))


def test_the_figures_are_scikit_learns(case):
    study, trial, ill, found = case
    flagged, women = trial.scores > 0.5, study.sexes == "f"
    for ours, theirs in [
        (found.auc, metrics.roc_auc_score(ill, trial.scores)),
        (found.eer, equal_error_rate(trial.scores, ill)),
        (found.by_sex["f"]["auc"], metrics.roc_auc_score(ill[women], trial.scores[women])),
        (found.balanced_accuracy, metrics.balanced_accuracy_score(ill, flagged)),
        (found.brier, metrics.brier_score_loss(ill, trial.probabilities[:, 0])),
        (found.decisions.accuracy, metrics.accuracy_score(ill, flagged)),
        (found.decisions.precision, metrics.precision_score(ill, flagged)),
        (found.decisions.sensitivity, metrics.recall_score(ill, flagged)),
        (found.decisions.specificity, metrics.recall_score(~ill, ~flagged)),
    ]:
        assert ours.value == pytest.approx(theirs)
        assert ours.low < ours.value < ours.high
    assert found.confusion == metrics.confusion_matrix(~ill, ~flagged).tolist()
    weights = np.arange(120.0) % 3
    weighted = metrics.roc_auc_score(ill, trial.scores, sample_weight=weights)
    assert auc(study, trial)(weights) == pytest.approx(weighted)


def test_the_age_matched_auc_counts_every_pair(case):
    study, trial, ill, found = case
    wins = [
        (trial.scores[a] > trial.scores[b]) + (trial.scores[a] == trial.scores[b]) / 2
        for a in np.flatnonzero(ill)
        for b in np.flatnonzero(~ill)
        if study.sexes[a] == study.sexes[b] and abs(study.ages[a] - study.ages[b]) <= 3
    ]
    assert found.age_matched_auc.value == pytest.approx(np.mean(wins))


def test_a_constant_added_to_a_folds_scores_changes_no_figure(case):
    study, trial, ill, _ = case
    trial, weights = replace(trial, folds=trial.rows % 3), np.ones(120)
    shifted = replace(trial, scores=trial.scores + 8 * trial.folds)
    for measure in (auc, eer, age_matched_auc):
        assert measure(study, shifted)(weights) == measure(study, trial)(weights)
    grid = np.linspace(0, 1, 2001)
    area = np.trapezoid(shifted.ranking(study).sensitivities(grid), grid)
    folds = [trial.folds == fold for fold in range(3)]
    expected = np.average(
        [metrics.roc_auc_score(ill[rows], trial.scores[rows]) for rows in folds],
        weights=[ill[rows].sum() * (~ill[rows]).sum() for rows in folds],
    )
    assert auc(study, shifted)(weights) == pytest.approx(expected)
    assert area == pytest.approx(expected, abs=1e-3)


def test_sex_alone_scores_a_half_among_one_sex_and_about_that_overall():
    rng = np.random.default_rng(0)
    people = np.r_[np.arange(600), rng.integers(20, size=200)]
    labels, sexes = rng.choice(["normal", "polyp"], 600), rng.choice(["f", "m"], 600)
    study = study_of(labels[people], people, [40] * 800, sexes[people].tolist())
    entrant, splits = Entrant(None, ("sex",)), study.splits("folds", repeats=1, seed=0)
    trial = pool([without_audio(study, split, entrant) for split in splits])
    found = summarise(study, (entrant, [trial]))
    within = [found.age_matched_auc, *found.by_sex["f"].values(), *found.by_sex["m"].values()]
    assert [each.value for each in within] == pytest.approx([0.5] * 5)
    assert found.auc.value == pytest.approx(0.5, abs=0.06)


def test_undecided_recordings_are_counted_apart_and_undefined_figures_are_none():
    study = study_of("aaaaabbbbb", positive=["b"])
    votes_for_b = np.array([0, 0, 0, 1, 2, 2, 2, 1, 0, 0])
    opinions = np.eye(2)[(np.arange(5)[:, None] < votes_for_b) * 1]
    trial = Trial(
        np.arange(10),
        np.zeros(10, int),
        votes_for_b * 1.0,
        np.zeros(10, int),
        opinions.mean(0),
        opinions,
    )
    found = summarise(study, (Entrant("cnn"), [trial]))
    assert [vote.undecided.value for vote in found.votes] == [0, 0.3, 0.5]
    assert found.votes[2].decisions.accuracy.value == 0.6
    assert found.networks[0].sensitivity.value == 0.6
    assert (found.age_matched_auc, found.decisions.precision, found.by_sex) == (None, None, {})


@pytest.mark.parametrize(("kind", "share"), [("folds", 0.2), ("70/30", 0.3), ("6:2:2", 0.2)])
def test_nobody_is_on_both_sides_even_under_two_labels(kind, share):
    rng = np.random.default_rng(0)
    people = np.r_[np.arange(100), rng.integers(100, size=80)]
    study = study_of(rng.choice(["a", "b"], 180), people, positive=["b"])
    splits = study.splits(kind, repeats=2, seed=0)
    assert len(splits) == 2 * len(SPLITS[kind][1])
    assert len({tuple(split.test) for split in splits}) == len(splits)
    for split in splits:
        assert not set(people[split.train]) & set(people[split.test])
        assert len(set(people[split.test])) == 100 * share
        assert sorted([*split.train, *split.test]) == list(range(180))


@pytest.mark.parametrize(
    ("labels", "options", "positive"),
    [
        (["normal", "pathological"], {}, [False, True]),
        (["Dysphonia", "Healthy", "Polyp"], {}, [True, False, True]),
        (["dysphonia", "none"], {}, [True, False]),
        (["cancer", "controls"], {}, [True, False]),
        (["Dysphonic", "Healthy control"], {}, [True, False]),
        (["other", "tumour"], {}, [False, True]),
        (["normal", "other"], {}, [False, True]),
        (["cancer", "non-cancer"], {}, [True, False]),
        (["no", "nodule", "polyp"], {}, [False, True, True]),
        (["non-organic", "normal"], {}, [True, False]),
        (["0", "1"], {"positive": ["0"]}, [True, False]),
    ],
)
def test_disease_is_positive(labels, options, positive):
    assert study_of(labels * 5, **options).positive.tolist() == positive


@pytest.mark.parametrize(
    "labels",
    ["Typical Dysphonia", "typical non-typical", "typical other", "0 1", "healthy normal"],
)
def test_the_healthy_label_is_never_guessed(labels):
    with pytest.raises(SettingsError, match="--positive"):
        study_of(labels.split() * 5)


def test_a_study_of_people_before_and_after_treatment():
    study = study_of(["before", "after"] * 5, np.arange(10) // 2, positive=["before"])
    for split in study.splits("folds", repeats=1, seed=0):
        assert sorted(study.targets[split.test]) == [0, 1]


def test_too_few_people_are_refused():
    with pytest.raises(ModelError, match="at least 5 people, and 'b' has 4"):
        study_of("aaaaabbbb")
