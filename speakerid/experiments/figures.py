"""From a bank's answers to the figures that are reported."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speakerid.experiments.trials import NOBODY, Trials
from speakerid.recipes.likelihood import log_likelihood_ratios
from speakerid.reporting import metrics
from speakerid.reporting.metrics import Estimate, Statistic

CONFUSIONS_SHOWN = 10


@dataclass(frozen=True)
class Figures:
    """Shares from 0 to 1, with decisions at the default thresholds. None where no trial applies."""

    identification_error: Estimate | None
    eer: Estimate | None
    min_dcf: Estimate | None
    """This and `cllr` are costs over the EER's trials, where 1 is that of knowing nothing."""
    cllr: Estimate | None
    tests: int
    unscored_tests: int
    """Test rows with no score for their own speaker, as when the row or every take of that speaker
    holds no speech. They are errors and rejections in every figure but the next two."""
    scored_identification_error: Estimate | None
    scored_eer: Estimate | None
    true_speakers_accepted: Estimate | None
    impostors_accepted: Estimate | None
    """Of test rows, each claiming to be every other speaker."""
    strangers_accepted: Estimate | None
    """Of stranger rows, each claiming to be every speaker."""
    wrong_phrases_accepted: Estimate | None
    correctly_named: Estimate | None
    wrongly_named: Estimate | None
    strangers_named: Estimate | None


@dataclass(frozen=True)
class Difference:
    """One run minus another, on the same test rows."""

    first: str
    second: str
    identification_error: Estimate
    eer: Estimate | None
    published_error: float | None = None
    """The difference in identification error that a paper reports."""


@dataclass(frozen=True)
class Confusion:
    """A speaker whose test rows had somebody else as the best candidate."""

    speaker: str
    tests: int
    errors: int
    mistaken_for: dict[str, int]


def measure(trials: Trials) -> Figures:
    """Return the figures of one bank."""
    tests, strangers, wrong = map(trials.of_role, ("test", "stranger", "wrong_phrase"))
    size = trials.scores.shape[1]
    false_claims = tests.verified.sum(axis=1) - _own_claim(tests)
    named = tests.named != NOBODY
    scored = _scored(tests)
    error, eer = _accuracy(tests)
    scored_error, scored_eer = (error, eer) if scored is tests else _accuracy(scored)
    min_dcf, cllr = _costs(tests) if eer else (None, None)
    return Figures(
        identification_error=error,
        eer=eer,
        min_dcf=min_dcf,
        cllr=cllr,
        tests=len(tests.own),
        unscored_tests=len(tests.own) - len(scored.own),
        scored_identification_error=scored_error,
        scored_eer=scored_eer,
        true_speakers_accepted=_rate(_own_claim(tests), tests.speaker),
        impostors_accepted=_rate(false_claims, tests.speaker, size - 1),
        strangers_accepted=_rate(strangers.verified.sum(axis=1), strangers.speaker, size),
        wrong_phrases_accepted=_rate(_own_claim(wrong), wrong.speaker),
        correctly_named=_rate(tests.named == tests.own, tests.speaker),
        wrongly_named=_rate(named & (tests.named != tests.own), tests.speaker),
        strangers_named=_rate(strangers.named != NOBODY, strangers.speaker),
    )


def measure_small_banks(banks: Sequence[Trials]) -> Figures:
    """Return the pooled figures of many banks of one size, whose impostors are all outsiders.

    How often outsiders get in depends most on who is enrolled, so those intervals resample banks.
    """
    pooled = Trials.join(banks)
    members = ["\n".join(sorted(set(bank.speaker[bank.own != NOBODY]))) for bank in banks]
    bank = np.repeat(np.array(members, object), [len(bank.own) for bank in banks])
    unit = np.where(pooled.own == NOBODY, bank, pooled.speaker)
    figures = measure(dataclasses.replace(pooled, speaker=unit))
    return dataclasses.replace(
        figures, impostors_accepted=figures.strangers_accepted, strangers_accepted=None
    )


def compare(
    first: Sequence[Trials],
    second: Sequence[Trials],
    names: tuple[str, str],
    published_error: float | None = None,
) -> Difference:
    """Return the mean over the `first` runs minus the mean over the `second`."""
    sides = [[run.of_role("test") for run in side] for side in (first, second)]
    people, size = sides[0][0].speaker, first[0].scores.shape[1]
    errors = [_mean([metrics.mean_of(run.best != run.own) for run in side]) for side in sides]
    eers = [_mean([_eer(run) for run in side]) for side in sides]
    return Difference(
        *names,
        metrics.paired_difference(errors[0], errors[1], people),
        metrics.paired_difference(eers[0], eers[1], people) if size > 1 else None,
        published_error,
    )


def most_confused(trials: Trials, speakers: Sequence[str]) -> list[Confusion]:
    """Return the speakers who were most often taken for someone else."""
    tests = trials.of_role("test")
    best = tests.best
    wrong = (best != tests.own) & (best != NOBODY)
    confusions = []
    for speaker, errors in Counter(tests.speaker[wrong]).most_common(CONFUSIONS_SHOWN):
        own = tests.speaker == speaker
        others = Counter(speakers[column] for column in best[own & wrong])
        confusions.append(Confusion(speaker, int(own.sum()), errors, dict(others.most_common())))
    return confusions


def det_points(trials: Trials) -> metrics.Curve:
    """Return the DET curve of the test rows against every speaker."""
    tests = trials.of_role("test")
    return metrics.PooledTrials(tests.scores, tests.own).det_curve(np.ones(len(tests.own)))


def _scored(tests: Trials) -> Trials:
    """Keep the rows that have a score for their own speaker, and only those trials with a score."""
    present = np.isfinite(tests.scores)
    if present.all():
        return tests
    kept = dataclasses.replace(tests, scores=np.where(present, tests.scores, np.nan))
    return kept.where(present[np.arange(len(tests.own)), tests.own])


def _accuracy(tests: Trials) -> tuple[Estimate | None, Estimate | None]:
    """Return the identification error and the EER, which both need someone to be mistaken for."""
    if np.count_nonzero(~np.isnan(tests.scores)) <= len(tests.own):
        return None, None
    error = _rate(tests.best != tests.own, tests.speaker)
    return error, metrics.by_person(_eer(tests), tests.speaker)


def _costs(tests: Trials) -> tuple[Estimate, Estimate]:
    """Return minDCF and Cllr."""
    min_dcf = metrics.PooledTrials(tests.scores, tests.own).min_dcf
    # Every row has as many trials of each kind, so Cllr is the mean of the rows'.
    columns = np.arange(tests.scores.shape[1])
    cllrs = [
        metrics.cllr(log_likelihood_ratios(scores, gain), columns == own)
        for scores, gain, own in zip(tests.scores, tests.gain, tests.own, strict=True)
    ]
    return (
        metrics.by_person(min_dcf, tests.speaker),
        metrics.by_person(metrics.mean_of(cllrs), tests.speaker),
    )


def _own_claim(trials: Trials) -> NDArray[np.bool_]:
    return trials.verified[np.arange(len(trials.own)), trials.own]


def _eer(tests: Trials) -> Statistic:
    return metrics.PooledTrials(tests.scores, tests.own).equal_error_rate


def _mean(statistics: Sequence[Statistic]) -> Statistic:
    return lambda weights: sum(statistic(weights) for statistic in statistics) / len(statistics)


def _rate(events: NDArray[np.generic], people: ArrayLike, claims: int = 1) -> Estimate | None:
    return metrics.proportion(events, people, claims) if events.size and claims else None
