"""The figures of one entrant: each a mean over repeats, with an interval by person."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from speakerid.reporting.metrics import Estimate, Statistic, by_person
from speakerid.voice.cases import Rows
from speakerid.voice.evaluation.study import Study
from speakerid.voice.evaluation.trials import Entrant, Trial
from speakerid.voice.verdict import alpha_vote

MATCHED_YEARS = 3
ALARMING = 0.9
ALPHAS = (0.5, 0.7, 1.0)

Weights = NDArray[np.float64]
Measure = Callable[[Study, Trial], Statistic]
"""Makes a statistic of the weights of the trial's rows."""


@dataclass(frozen=True)
class Decisions:
    """The paper's four measures, with disease as positive. None if one is undefined."""

    accuracy: Estimate | None
    precision: Estimate | None
    specificity: Estimate | None
    sensitivity: Estimate | None


@dataclass(frozen=True)
class Vote:
    alpha: float
    undecided: Estimate | None
    decisions: Decisions
    """Over the recordings that were decided."""


@dataclass(frozen=True)
class Figures:
    name: str
    title: str
    eer: Estimate | None
    auc: Estimate | None
    age_matched_auc: Estimate | None
    balanced_accuracy: Estimate | None
    brier: Estimate | None
    alarmed: Estimate | None
    """The share of healthy recordings whose probability of disease is above 0.9."""
    decisions: Decisions
    by_sex: dict[str, dict[str, Estimate | None]]
    confusion: list[list[float]]
    """Recordings in a repeat, by true class and then by predicted class."""
    votes: list[Vote]
    networks: list[Decisions]
    """Each CNN on its own."""


def summarise(study: Study, result: tuple[Entrant, list[Trial]]) -> Figures:
    entrant, trials = result
    of = partial(estimate, study, trials)
    size = len(study.classes)
    confusion = np.zeros((size, size))
    for trial in trials:
        np.add.at(confusion, (study.targets[trial.rows], trial.predicted), 1)
    by_sex = {
        sex: {"eer": of(eer, study.sexes == sex), "auc": of(auc, study.sexes == sex)}
        for sex in ("f", "m")
        if "sex" in study.facts
    }
    votes, networks = _votes(study, trials)
    return Figures(
        name=entrant.name,
        title=entrant.title,
        eer=of(eer),
        auc=of(auc),
        age_matched_auc=of(age_matched_auc),
        balanced_accuracy=of(_balanced_accuracy),
        brier=of(_brier),
        alarmed=of(_alarmed),
        decisions=_decisions(study, trials),
        by_sex=by_sex,
        confusion=(confusion / len(trials)).tolist(),
        votes=votes,
        networks=networks,
    )


def estimate(
    study: Study, trials: list[Trial], measure: Measure, among: NDArray[np.bool_] | bool = True
) -> Estimate | None:
    """Average a measure over the repeats. None if it is undefined in them all."""
    statistics = [(measure(study, trial), trial.rows) for trial in trials]

    def mean(weights: Weights) -> float:
        counted = weights * among
        values = [statistic(counted[rows]) for statistic, rows in statistics]
        defined = [value for value in values if not np.isnan(value)]
        return sum(defined) / len(defined) if defined else np.nan

    return None if np.isnan(mean(np.ones(len(study.people)))) else by_person(mean, study.people)


def eer(study: Study, trial: Trial) -> Statistic:
    return trial.ranking(study).eer


def auc(study: Study, trial: Trial) -> Statistic:
    return trial.ranking(study).auc


def age_matched_auc(study: Study, trial: Trial) -> Statistic:
    """The AUC over pairs of one sex whose ages are within three years."""
    ill, well = matched_pairs(study, trial)
    wins = (1 + np.sign(trial.scores[ill] - trial.scores[well])) / 2

    def statistic(weights: Weights) -> float:
        pairs = weights[ill] * weights[well]
        return _ratio(pairs @ wins, pairs.sum())

    return statistic


def matched_pairs(study: Study, trial: Trial) -> tuple[Rows, Rows]:
    """The places in the trial of the diseased and of the other recording of each matched pair.

    Both are from one fold, for the reason given in `ranking`.
    """
    ages, diseased = study.ages[trial.rows], study.diseased[trial.rows]
    ill, well = np.flatnonzero(diseased), np.flatnonzero(~diseased)
    alike = np.abs(ages[ill, None] - ages[well]) <= MATCHED_YEARS
    for kinds in (study.sexes[trial.rows], trial.folds):
        alike &= kinds[ill, None] == kinds[well]
    first, second = np.nonzero(alike)
    return ill[first], well[second]


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


def _share(events: NDArray[np.generic], among: NDArray[np.bool_]) -> Statistic:
    counts = np.array([np.where(among, events, 0), among], float)
    return lambda weights: _ratio(*(counts @ weights))


def _balanced_accuracy(study: Study, trial: Trial) -> Statistic:
    targets = study.targets[trial.rows]
    recalls = [_share(trial.predicted == c, targets == c) for c in range(len(study.classes))]
    return lambda weights: sum(recall(weights) for recall in recalls) / len(recalls)


def _brier(study: Study, trial: Trial) -> Statistic:
    errors = trial.probabilities[:, study.positive].sum(axis=1) - study.diseased[trial.rows]
    return _share(errors**2, np.ones(len(errors), bool))


def _alarmed(study: Study, trial: Trial) -> Statistic:
    chances = trial.probabilities[:, study.positive].sum(axis=1)
    return _share(chances > ALARMING, ~study.diseased[trial.rows])


def _decision(name: str, study: Study, trial: Trial) -> Statistic:
    decided = trial.predicted >= 0
    ill, flagged = study.diseased[trial.rows], study.positive[trial.predicted]
    events, among = {
        "accuracy": (trial.predicted == study.targets[trial.rows], decided),
        "precision": (ill, decided & flagged),
        "specificity": (~flagged, decided & ~ill),
        "sensitivity": (flagged, decided & ill),
        "undecided": (~decided, np.ones_like(decided)),
    }[name]
    return _share(events, among)


def _decisions(study: Study, trials: list[Trial]) -> Decisions:
    names = ("accuracy", "precision", "specificity", "sensitivity")
    return Decisions(*(estimate(study, trials, partial(_decision, name)) for name in names))


def _votes(study: Study, trials: list[Trial]) -> tuple[list[Vote], list[Decisions]]:
    voted = [(trial, trial.opinions) for trial in trials if trial.opinions is not None]
    if not voted:
        return [], []
    votes, networks = [], []
    for alpha in ALPHAS:
        said = [replace(trial, predicted=alpha_vote(each, alpha)) for trial, each in voted]
        undecided = estimate(study, said, partial(_decision, "undecided"))
        votes.append(Vote(alpha, undecided, _decisions(study, said)))
    for network in range(len(voted[0][1])):
        said = [replace(trial, predicted=each[network].argmax(axis=1)) for trial, each in voted]
        networks.append(_decisions(study, said))
    return votes, networks
