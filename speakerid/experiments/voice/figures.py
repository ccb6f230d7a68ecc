"""The figures of one entrant: each a mean over repeats, with an interval by person."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from speakerid.experiments.voice.study import Study
from speakerid.experiments.voice.trials import Entrant, Trial
from speakerid.reporting.metrics import Estimate, Statistic, by_person, equal_error_rate
from speakerid.voice.cases import Rows
from speakerid.voice.verdict import alpha_vote

MATCHED_YEARS = 3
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
    order = np.argsort(trial.scores)  # Once, so that each round finds the scores sorted.
    scores, diseased = trial.scores[order], study.diseased[trial.rows[order]]
    return lambda weights: equal_error_rate(scores, diseased, weights[order])


def auc(study: Study, trial: Trial) -> Statistic:
    """How often a diseased recording outscores another, with ties as halves."""
    level = np.unique(trial.scores, return_inverse=True)[1]
    diseased = study.diseased[trial.rows]

    def statistic(weights: Weights) -> float:
        ill, well = (np.bincount(level, weights * side) for side in (diseased, ~diseased))
        return _ratio(ill @ (well.cumsum() - well / 2), ill.sum() * well.sum())

    return statistic


def age_matched_auc(study: Study, trial: Trial) -> Statistic:
    """The AUC over pairs of one sex whose ages are within three years."""
    ill, well = matched_pairs(study, trial.rows)
    wins = (1 + np.sign(trial.scores[ill] - trial.scores[well])) / 2

    def statistic(weights: Weights) -> float:
        pairs = weights[ill] * weights[well]
        return _ratio(pairs @ wins, pairs.sum())

    return statistic


def matched_pairs(study: Study, rows: Rows) -> tuple[Rows, Rows]:
    """The places in `rows` of the diseased and of the other recording of each matched pair."""
    ages, sexes, diseased = study.ages[rows], study.sexes[rows], study.diseased[rows]
    ill, well = np.flatnonzero(diseased), np.flatnonzero(~diseased)
    alike = np.abs(ages[ill, None] - ages[well]) <= MATCHED_YEARS
    first, second = np.nonzero(alike & (sexes[ill, None] == sexes[well]))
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
