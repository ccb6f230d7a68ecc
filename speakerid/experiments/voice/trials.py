"""Train on one side of a split and score the other, through the classifier that users call."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from speakerid.experiments.voice.study import Split, Study
from speakerid.voice.cases import Rows, deal_people
from speakerid.voice.classifier import VoiceClassifier
from speakerid.voice.facts import encode_facts
from speakerid.voice.systems import SYSTEMS
from speakerid.voice.systems.base import Voters
from speakerid.voice.vowel import Vowel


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
    scores: NDArray[np.float64]
    """High for disease."""
    predicted: Rows
    probabilities: NDArray[np.float64]
    """(rows, classes)."""
    opinions: NDArray[np.float64] | None = None
    """(networks, rows, classes)."""
    losses: NDArray[np.float64] | None = None
    """(networks, epochs, 2), from the first split."""


def entrants_for(systems: Sequence[str], study: Study) -> list[Entrant]:
    """The systems, and whatever shows how much age and sex alone explain."""
    entrants = [Entrant(system) for system in dict.fromkeys(systems)]
    if study.facts and "default" in systems:
        entrants.append(Entrant("default", study.facts))
    entrants += [Entrant(None, (fact,)) for fact in study.facts]
    if len(study.facts) > 1:
        entrants.append(Entrant(None, study.facts))
    return entrants


def run_trials(
    study: Study, vowels: list[Vowel], task: tuple[Split, list[Entrant]]
) -> dict[Entrant, Trial]:
    split, entrants = task
    return {
        entrant: _with_audio(study, vowels, split, entrant, entrant.system)
        if entrant.system
        else _without_audio(study, split, entrant)
        for entrant in entrants
    }


def pool(trials: list[Trial]) -> Trial:
    """Join the folds of one repeat."""
    opinions = [trial.opinions for trial in trials if trial.opinions is not None]
    return replace(
        trials[0],
        rows=np.concatenate([trial.rows for trial in trials]),
        scores=np.concatenate([trial.scores for trial in trials]),
        predicted=np.concatenate([trial.predicted for trial in trials]),
        probabilities=np.concatenate([trial.probabilities for trial in trials]),
        opinions=np.concatenate(opinions, axis=1) if opinions else None,
    )


def training_rows(study: Study, split: Split, quarters: int) -> Rows:
    train = split.train
    parts = deal_people(study.targets[train], study.people[train], parts=4, seed=split.seed)
    return train[parts < quarters]


def _with_audio(
    study: Study, vowels: list[Vowel], split: Split, entrant: Entrant, system: str
) -> Trial:
    train, test = training_rows(study, split, entrant.quarters), split.test
    model = VoiceClassifier(system, inputs=entrant.inputs, random_state=split.seed).fit(
        [vowels[row] for row in train],
        study.targets[train],
        study.people[train],
        ages=study.ages[train],
        sexes=study.sexes[train],
    )
    cases = model.cases(
        [vowels[row] for row in test], ages=study.ages[test], sexes=study.sexes[test]
    )
    scores = model.scorer_.scores(cases)
    trial = Trial(test, study.disease_scores(scores), scores.argmax(1), model.probabilities(scores))
    if isinstance(model.scorer_, Voters):
        return replace(trial, opinions=model.scorer_.opinions(cases), losses=model.scorer_.losses)
    return trial


def _without_audio(study: Study, split: Split, entrant: Entrant) -> Trial:
    facts = encode_facts(entrant.inputs, len(study.targets), ages=study.ages, sexes=study.sexes)
    learner = LogisticRegression().fit(facts[split.train], study.targets[split.train])
    chances = learner.predict_proba(facts[split.test])
    # As for the default system, a class wins by its fit and not by being common.
    predicted = (chances / np.bincount(study.targets[split.train])).argmax(1)
    return Trial(split.test, study.disease_scores(np.log(chances)), predicted, chances)
