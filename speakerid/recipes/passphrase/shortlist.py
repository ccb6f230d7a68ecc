"""Finding the likeliest speakers among many, by the signs of their vectors.

The share of signs in which two vectors differ estimates their angle, from one bit a value.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from speakerid.recipes.base import Arrays
from speakerid.recipes.passphrase.arrays import Vectors

Keys = NDArray[np.uint64]

_BLOCK = 2**16  # words whose differences stay in the cache


class KeyLayout:
    """A key is one word for the speaker's standing, then the signs in each space."""

    def __init__(self, sizes: Mapping[str, int]) -> None:
        self._spans = {}
        self._words = 1
        for space, size in sizes.items():
            self._spans[space] = slice(self._words, self._words + -(-size // 64))
            self._words = self._spans[space].stop

    def key(self, standing: int, detail: Arrays) -> Keys:
        """Return the key of a voiceprint with this detail."""
        key = np.zeros(self._words, np.uint64)
        key[0] = standing
        for space, span in self._spans.items():
            if space in detail:
                key[span] = _signs(detail[space])
        return key

    def columns(self, keys: Keys, rows: NDArray[np.intp], space: str) -> Keys:
        """Return these rows' signs in a space as (words, rows), which is quickest to search."""
        return np.ascontiguousarray(keys[rows, self._spans[space]].T)


def nearest(columns: Keys, vector: Vectors, count: int) -> NDArray[np.intp]:
    """Return the places of the `count` columns whose signs are most like the vector's."""
    signs = _signs(vector)[:, None]
    step = max(_BLOCK // columns.shape[1], 1)
    distances = sum(
        np.bitwise_count(columns[at : at + step] ^ signs[at : at + step]).sum(0, np.uint16)
        for at in range(0, len(signs), step)
    )
    return np.argpartition(distances, count)[:count]


def _signs(vector: NDArray[np.float32] | NDArray[np.int8]) -> Keys:
    bits = np.zeros(-(-len(vector) // 64) * 64, bool)
    bits[: len(vector)] = vector > 0
    return np.packbits(bits).view("<u8")
