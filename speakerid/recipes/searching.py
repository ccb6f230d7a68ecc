"""What a recipe adds if it can find its phrases among other sounds. It is optional."""

from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from speakerid.features.endpoints import Speech
from speakerid.recipes.base import Arrays


class Search(Protocol):
    """Goes through 16 kHz samples, and gives places where a phrase may be, in 10 ms frames."""

    @property
    def is_waiting(self) -> bool:
        """Whether it has found a place, and only waits to see if a better one follows."""

    def feed(self, samples: NDArray[np.float32]) -> list[slice]:
        """Return the places that these samples settle."""

    def finish(self) -> list[slice]:
        """Return the places that the end of the samples settles."""


@runtime_checkable
class SearchingGallery(Protocol):
    """The gallery of a `SearchingModel`."""

    def may_hold_more(self, probe: Arrays, row: int) -> bool:
        """Say whether a probe has room for other words beside this speaker's phrase."""

    def may_fit(self, probe: Arrays) -> bool:
        """Say False only if nobody's `Evidence.fit` would reach zero. It is quick to ask."""

    def search(self, *, claimed: int | None = None, like: Arrays | None = None) -> Search:
        """Start a search for everyone's phrase, or only for that of row `claimed`.

        A large gallery may leave out speakers whose voices are far from the probe `like`.
        """


@runtime_checkable
class SearchingModel(Protocol):
    """A model whose galleries can search."""

    def repeats(self, speech: Speech) -> list[Speech]:
        """Return each time that a recording says its phrase, or else the recording itself."""
