"""Finding the likeliest speakers among many, by the signs of their vectors.

The share of signs in which two vectors differ estimates their angle, from one bit a value.
"""

import numpy as np
from numpy.typing import NDArray

from speakerid.recogniser.back_end.vectors import Vectors
from speakerid.recogniser.simd._loops import differing_bits

Keys = NDArray[np.uint64]

WORD_BITS = 64


def signs(vector: Vectors, words: int) -> Keys:
    """Return a vector's signs in this many words, which must hold them."""
    bits = np.zeros(words * WORD_BITS, bool)
    bits[: len(vector)] = vector > 0
    return np.packbits(bits).view("<u8")


def nearest(columns: Keys, vector: Vectors, count: int) -> NDArray[np.intp]:
    """Return the places of the `count` columns whose signs are most like the vector's.

    `columns` has the shape (words, speakers), which is quickest to search.
    """
    distances = differing_bits(np.ascontiguousarray(columns), signs(vector, len(columns)))
    return distances.argpartition(count)[:count]
