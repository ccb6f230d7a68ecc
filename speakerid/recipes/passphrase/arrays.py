"""Unit vectors, and the one byte a value in which a bank stores them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from speakerid.recipes.base import Arrays

Vectors = NDArray[np.float32]


def unit(vectors: Vectors) -> Vectors:
    """Scale each row to length 1."""
    return vectors / np.sqrt(np.vecdot(vectors, vectors) + np.float32(1e-20))[..., None]


def quantise(name: str, vectors: Vectors) -> dict[str, NDArray[Any]]:
    """Keep rows as one byte a value. Over thousands of values, the errors average away."""
    scale = np.abs(vectors).max(axis=-1, keepdims=True, initial=1e-20) / 127
    return {name: np.rint(vectors / scale).astype(np.int8), f"{name}_scale": scale}


def restore(name: str, arrays: Arrays) -> Vectors:
    """Return the rows that were quantised under a name."""
    return arrays[name] * arrays[f"{name}_scale"]
