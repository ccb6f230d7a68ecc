"""Turns what callers pass into what the kernels take, or raises a ValueError that says why not."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from hmmcore._ranges import first_bad_sum, within

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Doubles: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Indices: TypeAlias = np.ndarray[Any, np.dtype[np.intp]]
# Float32 or float64 of shape (frames, features), or a column of symbols as indices.
Frames: TypeAlias = np.ndarray[Any, np.dtype[Any]]

MOST_STATES, MOST_COMPONENTS = 4096, 65536  # that `fit` will make
MOST_BYTES = 8e9  # that training may take, beside the data
_COPIES = 16  # of each parameter, at the peak of an iteration
_SUM_TOLERANCE = 1e-4


def as_real_array(values: ArrayLike, name: str) -> np.ndarray[Any, Any]:
    """The values as an array of booleans, integers or floats, not copied if they are one."""
    if hasattr(values, "recordmask") and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values; remove or fill them")
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(
            f"{name} must be a dense, rectangular array of numbers: {error}"
        ) from error
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, got dtype {array.dtype}")
    return array


def as_parameter(values: ArrayLike, name: str, shape: tuple[int, ...] | None = None) -> Doubles:
    """A contiguous float64 copy."""
    array = as_real_array(values, name)
    if shape is not None and array.shape != shape:
        raise ValueError(f"{name} must have shape {shape} to match the model, got {array.shape}")
    return array.astype(np.float64, order="C")


def as_distributions(values: ArrayLike, name: str, shape: tuple[int, ...]) -> Doubles:
    """A copy whose last axis sums to 1."""
    rows = as_parameter(values, name, shape)
    if not within(rows, 0, 1 + _SUM_TOLERANCE):
        raise ValueError(f"{name} must be finite probabilities, from 0 to 1")
    if bad := first_bad_sum(rows, _SUM_TOLERANCE):
        raise ValueError(f"each row of {name} must sum to 1, but row {bad[0]} sums to {bad[1]:g}")
    return rows


def check_memory(parameters: int, cause: str) -> None:
    """Refuse to train so many parameters, before any of them is made."""
    if (needed := 8 * _COPIES * parameters) > MOST_BYTES:
        raise ValueError(
            f"training with {cause} would take about {needed / 1e9:,.0f} GB of memory, "
            f"and the limit is {MOST_BYTES / 1e9:.0f} GB"
        )


def as_count(value: object, name: str, *, at_most: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, got {value!r}")
    if at_most is not None and int(value) > at_most:
        raise ValueError(f"{name} must be at most {at_most}, got {value!r}")
    return int(value)


def as_amount(value: Any, name: str, *, at_most: float = 1e30) -> float:
    if not isinstance(value, float | int | np.floating | np.integer) or not 0 <= value <= at_most:
        raise ValueError(f"{name} must be a number from 0 to {at_most:g}, got {value!r}")
    return float(value)


def as_choice(value: object, name: str, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {choices}, got {value!r}")
    return value


def as_generator(random_state: Any) -> np.random.Generator:
    try:
        if isinstance(random_state, np.random.RandomState):
            return np.random.default_rng(random_state.randint(2**31))
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"random_state must be None, a seed of at least 0 or a generator, got {random_state!r}"
        ) from error
