"""Train on one side of a split and score the other, with the models that a classifier holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from speakerid.voice.band_model import BandModel
from speakerid.voice.cases import Cases, Rows, Training, deal_people
from speakerid.voice.evaluation.ranking import Ranking
from speakerid.voice.evaluation.study import Split, Study
from speakerid.voice.facts import encode_facts
from speakerid.voice.surroundings import Surroundings
from speakerid.voice.systems import SYSTEMS, find_system
from speakerid.voice.systems.base import Voters
from speakerid.voice.verdict import Judgements


@dataclass(frozen=True)
class Entrant:
    """A row of the ranking."""

    system: str | None
    """None uses no audio."""
    inputs: tuple[str, ...] = ()
    quarters: int = 4
    """How much of each training set it learns from."""

    @property
    def name(self) -> str:
        return "+".join(filter(None, [self.system, *self.inputs]))

    @property
    def title(self) -> str:
        facts = " and ".join(self.inputs)
        if self.system is None:
            return f"{facts.capitalize()} alone, no audio"
        return f"The default with {facts}" if facts else SYSTEMS[self.system]


@dataclass(frozen=True)
class Trial:
    """What one entrant said of the test rows of one or more splits."""

    rows: Rows
    folds: Rows
    """Which split's model scored each row."""
    scores: NDArray[np.float64]
    """High for disease."""
    predicted: Rows
    probabilities: NDArray[np.float64]
    """(rows, classes)."""
    opinions: NDArray[np.float64] | None = None
    """(networks, rows, classes)."""
    losses: NDArray[np.float64] | None = None
    """(networks, epochs, 2), from the first split."""

    @classmethod
    def of(cls, study: Study, rows: Rows, found: Judgements, priors: NDArray[np.float64]) -> Self:
        scores, predicted = study.disease_scores(found.scores), found.scores.argmax(axis=1)
        chances = found.probabilities(priors)
        return cls(rows, np.zeros_like(rows), scores, predicted, chances, found.opinions)

    def ranking(self, study: Study) -> Ranking:
        return Ranking(self.scores, study.diseased[self.rows], self.folds)


Trials = dict[Entrant, list[Trial]]
"""One trial for each repeat."""


def entrants_for(systems: Sequence[str], study: Study) -> list[Entrant]:
    entrants = [Entrant(system) for system in dict.fromkeys(systems)]
    if study.facts and "default" in systems:
        entrants.append(Entrant("default", study.facts))
    return entrants + baselines(study)


def baselines(study: Study) -> list[Entrant]:
    """Whatever shows how much age and sex alone explain."""
    both = [Entrant(None, study.facts)] if len(study.facts) > 1 else []
    return [Entrant(None, (fact,)) for fact in study.facts] + both


def run_trials(
    study: Study, cases: Cases, surroundings: Surroundings, task: tuple[Split, list[Entrant]]
) -> dict[Entrant, Trial]:
    split, entrants = task
    everyone = Training(cases, study.targets, study.people, split.seed, surroundings)
    return {
        entrant: _with_audio(study, everyone, split, entrant, entrant.system)
        if entrant.system
        else without_audio(study, split, entrant)
        for entrant in entrants
    }


def pool(trials: list[Trial]) -> Trial:
    """Join the folds of one repeat."""
    opinions = [trial.opinions for trial in trials if trial.opinions is not None]
    return replace(
        trials[0],
        rows=np.concatenate([trial.rows for trial in trials]),
        folds=np.repeat(np.arange(len(trials)), [len(trial.rows) for trial in trials]),
        scores=np.concatenate([trial.scores for trial in trials]),
        predicted=np.concatenate([trial.predicted for trial in trials]),
        probabilities=np.concatenate([trial.probabilities for trial in trials]),
        opinions=np.concatenate(opinions, axis=1) if opinions else None,
    )


def training_rows(study: Study, split: Split, quarters: int) -> Rows:
    train = split.train
    parts = deal_people(study.targets[train], study.people[train], parts=4, seed=split.seed)
    return train[parts < quarters]


def without_audio(study: Study, split: Split, entrant: Entrant) -> Trial:
    facts, targets = _facts(study, entrant), study.targets[split.train]
    learner = LogisticRegression().fit(facts[split.train], targets)
    # As for the default system, a class wins by its fit and not by being common.
    shares = np.bincount(targets) / len(targets)
    evidence = learner.predict_log_proba(facts[split.test]) - np.log(shares)
    found = Judgements(evidence, evidence, np.zeros_like(split.test), np.empty(0, object), None)
    return Trial.of(study, split.test, found, shares)


def _with_audio(
    study: Study, everyone: Training, split: Split, entrant: Entrant, system: str
) -> Trial:
    cases = replace(everyone.cases, facts=_facts(study, entrant))
    training = replace(everyone, cases=cases)[training_rows(study, split, entrant.quarters)]
    model = BandModel.train(find_system(system), training)
    trial = Trial.of(study, split.test, model.judge(cases[split.test]), training.shares)
    return replace(trial, losses=model.scorer.losses) if isinstance(model.scorer, Voters) else trial


def _facts(study: Study, entrant: Entrant) -> NDArray[np.float64]:
    return encode_facts(entrant.inputs, len(study.targets), ages=study.ages, sexes=study.sexes)
