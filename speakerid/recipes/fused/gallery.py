"""Comparing a probe with a bank's speakers, first by supervectors and then by the network."""

from collections.abc import Callable

import numpy as np

from speakerid.recipes.base import Arrays, Evidence, Gallery
from speakerid.recipes.fused.embeddings import VECTOR, Embeddings
from speakerid.recipes.rescoring import RescoringGallery, rescored
from speakerid.recogniser.back_end.shortlist import Keys, nearest

_RANKED_AGAIN = 8  # speakers beyond those asked for, whom the network may bring forward
_NEAREST = 32


class FusedGallery(RescoringGallery):
    """`signs` has each speaker's signs in the network's space."""

    def __init__(
        self, plain: Gallery, embeddings: Embeddings, signs: Keys, detail: Callable[[int], Arrays]
    ) -> None:
        super().__init__(plain)
        self._embeddings, self._detail = embeddings, detail
        self._columns = np.ascontiguousarray(signs.T)

    def compare(self, probe: Arrays, *, top: int, claimed: int | None = None) -> Evidence:
        found = self._plain.compare(probe, top=top and top + _RANKED_AGAIN, claimed=claimed)
        # The network costs ten times all else, and cannot change the answer to other words.
        if not len(found.rows) or (found.fit is not None and found.fit.max() < 0):
            return found
        if top and found.phrase is None:
            found = self._with_favourite(probe, found)
        details = [self._detail(row) for row in found.rows.tolist()]
        return rescored(found, self._embeddings.fuse(probe, details, found.voice))

    def _with_favourite(self, probe: Arrays, found: Evidence) -> Evidence:
        """Add the network's best speaker, whom the supervectors may miss in free speech."""
        vector, speakers = self._embeddings.vector(probe), self._columns.shape[1]
        rows = nearest(self._columns, vector, _NEAREST) if speakers > _NEAREST else range(speakers)
        best = max(map(int, rows), key=lambda row: self._detail(row)[VECTOR] @ vector)
        if best in found.rows:
            return found
        more = self._plain.compare(probe, top=0, claimed=best)
        return Evidence(np.append(found.rows, more.rows), np.append(found.voice, more.voice))
