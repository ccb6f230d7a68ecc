"""A label sheet made ready for evaluation: numbered classes and people, and the splits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from speakerid.errors import SettingsError
from speakerid.voice.cases import Rows, Scores, deal_people, hold_out, number_classes, number_people
from speakerid.voice.disease import disease_labels
from speakerid.voice.sheet import Sheet

# For each way of splitting: the parts that people are dealt into, and those that each split tests.
SPLITS = {
    "folds": (5, [[0], [1], [2], [3], [4]]),
    "70/30": (10, [[0, 3, 7]]),
    "6:2:2": (5, [[0]]),
}
FEWEST_PEOPLE = 5


@dataclass(frozen=True)
class Split:
    repeat: int
    seed: int
    train: Rows
    test: Rows


@dataclass(frozen=True)
class Study:
    classes: list[str]
    targets: Rows
    people: Rows
    positive: NDArray[np.bool_]
    """For each class, whether it counts as disease."""
    ages: NDArray[np.float64]
    """NaN where unknown."""
    sexes: NDArray[np.str_]
    """Each is "f", "m" or ""."""

    @classmethod
    def of(cls, sheet: Sheet, *, positive: Sequence[str] = ()) -> Self:
        """Without `positive`, one label must be plainly healthy, as "normal" is."""
        classes, targets = number_classes(sheet.labels)
        people = number_people(sheet.subjects, classes, targets, least=FEWEST_PEOPLE)
        names = classes.tolist()
        disease = np.isin(classes, disease_labels(names, positive))
        ages = np.array(sheet.ages or [np.nan] * len(targets))
        return cls(names, targets, people, disease, ages, np.array(sheet.sexes or [""] * len(ages)))

    def in_order(self, classes: list[str]) -> Self:
        """The same study with its classes numbered as a model has them."""
        old = [self.classes.index(name) for name in classes]
        targets = np.argsort(old)[self.targets]
        return replace(self, classes=classes, targets=targets, positive=self.positive[old])

    @property
    def diseased(self) -> NDArray[np.bool_]:
        """For each recording."""
        return self.positive[self.targets]

    @property
    def facts(self) -> tuple[str, ...]:
        """Which of "age" and "sex" tell any two recordings apart."""
        known = {"age": self.ages[~np.isnan(self.ages)], "sex": self.sexes[self.sexes != ""]}
        return tuple(name for name, values in known.items() if len(np.unique(values)) > 1)

    def disease_scores(self, scores: Scores) -> NDArray[np.float64]:
        """One score for each recording: the positive classes against the rest."""
        return logsumexp(scores[:, self.positive], 1) - logsumexp(scores[:, ~self.positive], 1)

    def splits(self, kind: str, *, repeats: int, seed: int) -> list[Split]:
        """Repeat r is dealt with the seed `seed + r`. Nobody is on both sides of a split."""
        if kind not in SPLITS:
            raise SettingsError(f"the split must be one of {', '.join(SPLITS)}; got {kind!r}")
        if repeats < 1:
            raise SettingsError(f"repeats must be at least 1; got {repeats}")
        count, tested_parts = SPLITS[kind]
        splits = []
        for repeat in range(repeats):
            parts = deal_people(self.targets, self.people, parts=count, seed=seed + repeat)
            for tested in tested_parts:
                rows = hold_out(np.isin(parts, tested), self.targets, self.people, least=2)
                splits.append(Split(repeat, seed + repeat, *rows))
        return splits
