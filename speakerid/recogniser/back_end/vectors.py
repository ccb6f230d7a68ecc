"""Unit vectors, their cosines, and the few bits a value in which they are stored.

Over thousands of values, the errors of rounding average away.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from speakerid.model_files import Arrays
from speakerid.recogniser.simd._loops import add_byte_rows, byte_products, nibble_cosines

Vectors = NDArray[np.float32]

_STEP = 0.335  # standard deviations; the best for 16 even levels of a normal variable (Max, 1960)


def unit(vectors: Vectors) -> Vectors:
    """Scale each row to length 1."""
    return vectors / np.sqrt(np.vecdot(vectors, vectors) + np.float32(1e-20))[..., None]


def fisher(cosines: NDArray[np.floating]) -> NDArray[np.float64]:
    """Return Fisher's transform, which spreads out the cosines that bunch up near 1."""
    return np.arctanh(np.minimum(np.maximum(cosines, -0.99), 0.99), dtype=float)


def quantise(name: str, vectors: Vectors) -> dict[str, NDArray[Any]]:
    """Keep rows as one byte a value."""
    scale = np.abs(vectors).max(axis=-1, keepdims=True, initial=1e-20) / 127
    return {name: np.rint(vectors / scale).astype(np.int8), f"{name}_scale": scale}


class Quantised:
    """The rows that were quantised under a name. They stay bytes, which are quicker to read."""

    def __init__(self, name: str, arrays: Arrays) -> None:
        self._rows = np.ascontiguousarray(arrays[name])
        self._scales = arrays[f"{name}_scale"][:, 0]

    def products(self, vectors: Vectors) -> Vectors:
        """Return `vectors @ rows.T`."""
        return byte_products(vectors, self._rows) * self._scales

    def add_to(self, vector: Vectors, weights: Vectors) -> None:
        """Do `vector += weights @ rows`."""
        add_byte_rows(vector, weights * self._scales, self._rows)


def pack_direction(vector: Vectors) -> NDArray[np.uint8]:
    """Keep a vector's direction as four bits a value."""
    levels = np.full(len(vector) + len(vector) % 2, 8, np.uint8)
    steps = unit(vector) * (len(vector) ** 0.5 / _STEP)
    levels[: len(vector)] = np.floor(steps).clip(-8, 7) + 8
    low, high = levels.reshape(2, -1)
    return (low | high << 4).astype(np.uint8)


def unpack_direction(packed: NDArray[np.uint8], size: int) -> Vectors:
    """Return the unit vector of this size that was packed."""
    return unit(np.concatenate([packed & 15, packed >> 4])[:size] - np.float32(7.5))


def direction_cosines(packed: NDArray[np.uint8], vector: Vectors) -> Vectors:
    """Return a vector's product with the unit vector that each row holds."""
    return nibble_cosines(packed, vector)
