"""How the parts of a model are laid out in the one flat mapping that a bank stores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from speakerid.recipes.base import Arrays

Vectors = NDArray[np.float32]


def nest(name: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    """Put arrays under a name."""
    return {f"{name}.{key}": array for key, array in arrays.items()}


def section(name: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    """Return the arrays that were put under a name; there may be none."""
    prefix = f"{name}."
    return {key[len(prefix) :]: array for key, array in arrays.items() if key.startswith(prefix)}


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
