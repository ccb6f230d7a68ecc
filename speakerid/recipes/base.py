"""What a bank needs from a recipe.

A recipe turns recordings into features, learns a model from a bank's population, and makes
voiceprints with that model. All three are plain arrays, so the bank stores them without knowing
what they mean.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from speakerid.features.endpoints import Speech

Arrays = Mapping[str, NDArray[Any]]
Takes = Sequence[Arrays]
"""The features of one speaker's takes."""


@dataclass(frozen=True)
class Voiceprint:
    """One speaker as one model sees them."""

    key: NDArray[np.uint64]
    """A short code, of one size for all speakers, that the bank keeps in memory."""
    detail: Arrays
    """The rest, read from the store when a gallery asks for it."""


@dataclass(frozen=True)
class Evidence:
    """How well one probe matches each of the speakers who were scored."""

    rows: NDArray[np.intp]
    """The speakers' rows in the gallery."""
    voice: NDArray[np.float64]
    """Higher is more alike. An impostor's score has at most a standard normal's upper tail."""
    phrase: NDArray[np.float64] | None = None
    """Below zero, the probe's words are not the speaker's. None if words are not checked."""
    fit: NDArray[np.float64] | None = None
    """The same without any allowance for a stranger's voice. None if `phrase` makes none."""


class Gallery(Protocol):
    """A fixed set of speakers, ready to be scored. Threads may share one."""

    def compare(self, probe: Arrays, *, top: int, claimed: int | None = None) -> Evidence:
        """Score at least the `top` likeliest speakers, and row `claimed`.

        A speaker's scores do not depend on `top` or `claimed`. Speakers whom the probe cannot
        be compared with are left out.
        """


class Model(Protocol):
    """A recipe with what it has learnt from a population."""

    def voiceprint(self, takes: Takes) -> Voiceprint:
        """Model one speaker."""

    def copied_takes(self, takes: Takes) -> list[bool]:
        """Say of each take whether it is an earlier one in another format or at another level."""

    def odd_takes(self, takes: Takes) -> list[bool]:
        """Say of each take whether it is unlike the others, in voice or in words."""

    def gallery(self, keys: NDArray[np.uint64], detail: Callable[[int], Arrays]) -> Gallery:
        """Prepare to score the speakers whose keys are the rows of `keys`."""


@runtime_checkable
class RefreshingModel(Model, Protocol):
    """A model whose voiceprints have a costly part that no refit changes."""

    def refreshed(self, takes: Takes, earlier: Arrays) -> Voiceprint:
        """Return `voiceprint(takes)`, given the detail that an earlier model made of them."""


class Recipe(Protocol):
    """A frozen dataclass of settings, each a JSON value, with these methods."""

    @property
    def population_limit(self) -> int:
        """The most speakers that `learn` has use for; 0 if it learns nothing."""

    def default_background(self) -> Arrays:
        """Return what a new bank knows before anyone enrols."""

    def features(self, speech: Speech) -> Arrays:
        """Return what is kept of a take, or scored of a probe."""

    def learn(self, background: Arrays, population: Sequence[Takes]) -> Arrays:
        """Fit to the population, which may be empty. The same input gives the same result."""

    def model(self, background: Arrays, learnt: Arrays) -> Model:
        """Assemble the model. Every cold start pays for this, so it does no fitting."""
