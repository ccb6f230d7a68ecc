"""What a system is given to score or to learn from, and how people are dealt into folds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speakerid.errors import ModelError, SettingsError
from speakerid.voice.surroundings import SIMULATED, Surroundings
from speakerid.voice.vowel import Vowel, within_band

Rows = NDArray[np.intp]
Scores = NDArray[np.float64]
"""(recordings, classes). The highest is the answer, and only differences mean anything."""

INNER_FOLDS = 4


@dataclass(frozen=True)
class Cases:
    vowels: list[Vowel]
    top: int
    """The Hz up to which they are analysed."""
    facts: NDArray[np.float64]
    """(recordings, inputs): age and sex, if the model was asked to use them."""

    @classmethod
    def within(cls, top: int, vowels: list[Vowel], facts: NDArray[np.float64]) -> Self:
        return cls([within_band(vowel, top) for vowel in vowels], top, facts)

    def __len__(self) -> int:
        return len(self.vowels)

    def __getitem__(self, rows: Rows) -> Self:
        return replace(self, vowels=[self.vowels[row] for row in rows], facts=self.facts[rows])


@dataclass(frozen=True)
class Training:
    cases: Cases
    targets: Rows
    """Each recording's class, from 0. Every class is present."""
    people: Rows
    seed: int
    surroundings: Surroundings = SIMULATED

    def __getitem__(self, rows: Rows) -> Self:
        return replace(
            self, cases=self.cases[rows], targets=self.targets[rows], people=self.people[rows]
        )

    @property
    def n_classes(self) -> int:
        return int(self.targets.max()) + 1

    @property
    def weights(self) -> NDArray[np.float64]:
        """Each person counts once, however often they were recorded."""
        return 1 / np.bincount(self.people)[self.people]

    @property
    def shares(self) -> NDArray[np.float64]:
        """The share of the people in each class."""
        return np.bincount(self.targets, self.weights) / self.weights.sum()

    def folds(self) -> Iterator[tuple[Rows, Rows]]:
        """The rows to learn from and the rows held out, for each of four folds by person."""
        parts = deal_people(self.targets, self.people, parts=INNER_FOLDS, seed=self.seed)
        for part in np.unique(parts):
            yield hold_out(parts == part, self.targets, self.people, least=1)


def number_classes(labels: ArrayLike) -> tuple[np.ndarray, Rows]:
    """Return the sorted labels, of which there are two or more, and each recording's index."""
    classes, targets = _numbered(labels, "label")
    if len(classes) < 2:
        raise ModelError(f"at least two labels are needed; got {classes.tolist()}")
    return classes, targets


def match_classes(labels: ArrayLike, classes: np.ndarray) -> Rows:
    """Return each label's index in a model's classes. A sheet's "1" is the model's 1."""
    found, targets = _numbered(labels, "label")
    names, known = list(map(str, found.tolist())), list(map(str, classes.tolist()))
    if set(names) != set(known):
        raise ModelError(f"the labels must be the model's, {known}; got {names[:10]}")
    return np.array([known.index(name) for name in names])[targets]


def number_people(
    groups: ArrayLike | None, classes: np.ndarray, targets: Rows, *, least: int
) -> Rows:
    """Number who spoke each recording, and check that each class has `least` people."""
    people = np.arange(len(targets)) if groups is None else _numbered(groups, "group")[1]
    if len(people) != len(targets):
        raise SettingsError(f"got {len(people)} groups and {len(targets)} labels")
    found = zip(classes.tolist(), count_people(targets, people, len(classes)), strict=True)
    if short := [f"{label!r} has {count}" for label, count in found if count < least]:
        raise ModelError(f"each label needs at least {least} people, and {', '.join(short[:10])}")
    return people


def hold_out(
    held: NDArray[np.bool_], targets: Rows, people: Rows, *, least: int
) -> tuple[Rows, Rows]:
    """Return the rows to learn from, which have `least` people of each class, and the held rows."""
    if count_people(targets[~held], people[~held], targets.max() + 1).min() < least:
        raise ModelError(
            "the few people of one label also have a rarer one, and were dealt into the same "
            "fold; add people, or try another seed"
        )
    return np.flatnonzero(~held), np.flatnonzero(held)


def count_people(targets: Rows, people: Rows, n_classes: int) -> Rows:
    """Someone recorded under two labels, as before and after treatment, counts for both."""
    pairs = np.unique(people * n_classes + targets)
    return np.bincount(pairs % n_classes, minlength=n_classes)


def _numbered(values: ArrayLike, what: str) -> tuple[np.ndarray, Rows]:
    items = np.asarray(values, object)
    if items.ndim != 1:
        raise SettingsError(f"expected a list with one {what} for each recording")
    texts = [isinstance(item, str) for item in items]
    array = np.array(items.tolist())
    numbers = array.dtype.kind in "biuf" and np.isfinite(array).all()
    if not (all(texts) or numbers):
        raise SettingsError(f"the {what}s must be all text or all numbers, with none missing")
    return np.unique(array, return_inverse=True)


def _home_classes(targets: Rows, people: Rows) -> Rows:
    """One class for each person, numbered from 0: the rarest that they appear under."""
    by_rarity = np.argsort(np.bincount(targets), kind="stable")
    home = np.full(people.max() + 1, len(by_rarity) - 1)
    np.minimum.at(home, people, np.argsort(by_rarity)[targets])
    return by_rarity[home]


def deal_people(targets: Rows, people: Rows, *, parts: int, seed: int) -> Rows:
    """Return each row's part. People are dealt like cards, so each class is spread evenly."""
    _, people = np.unique(people, return_inverse=True)
    home = _home_classes(targets, people)
    order = np.lexsort((np.random.default_rng(seed).random(len(home)), home))
    return (np.argsort(order) % parts)[people]
