"""Turns what callers pass into what the kernels take, or raises a ValueError that says why not."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Doubles: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Indices: TypeAlias = np.ndarray[Any, np.dtype[np.intp]]
Frames: TypeAlias = np.ndarray[Any, np.dtype[np.floating[Any]]]

MOST_STATES, MOST_COMPONENTS = 4096, 65536  # that `fit` will make
_KERNEL_TYPES = (np.dtype(np.float32), np.dtype(np.float64))


class Batch(NamedTuple):
    """Sequence i is frames[bounds[i]:bounds[i + 1]]."""

    frames: Frames
    bounds: Indices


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


def as_frames(X: ArrayLike) -> Frames:
    """Shape (frames, features). The kernels check the width and the values as they read."""
    frames = as_real_array(X, "X")
    if frames.ndim != 2:
        raise ValueError(
            f"X must have shape (frames, features), got {frames.shape}. Use X.reshape(-1, 1) for "
            "a single feature, and np.concatenate with `lengths` for several sequences"
        )
    if frames.size == 0:
        raise ValueError(f"X needs at least one frame and one feature, got shape {frames.shape}")
    if frames.dtype not in _KERNEL_TYPES or not frames.flags.aligned:
        return frames.astype(np.float64)
    return frames


def as_bounds(lengths: ArrayLike | None, frames: int) -> Indices:
    """Where each sequence starts, and where the last one stops."""
    if lengths is None:
        return np.array((0, frames), np.intp)
    sizes = as_real_array(lengths, "lengths")
    if sizes.ndim != 1 or sizes.size == 0:
        raise ValueError(f"lengths must be a list of frame counts, got shape {sizes.shape}")
    if not sizes.min() >= 1 or (sizes.dtype.kind == "f" and (sizes != np.floor(sizes)).any()):
        raise ValueError("lengths must be whole numbers of at least 1")
    if (total := sizes.sum(dtype=np.float64)) != frames:
        raise ValueError(f"lengths add up to {total:.0f}, but X has {frames} frames")
    bounds = np.zeros(len(sizes) + 1, np.intp)
    sizes.astype(np.intp).cumsum(out=bounds[1:])
    return bounds


def as_batch(X: ArrayLike, lengths: ArrayLike | None) -> Batch:
    frames = as_frames(X)
    return Batch(frames, as_bounds(lengths, len(frames)))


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


def as_generator(random_state: Any) -> np.random.Generator:
    try:
        if isinstance(random_state, np.random.RandomState):
            return np.random.default_rng(random_state.randint(2**31))
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"random_state must be None, a seed of at least 0 or a generator, got {random_state!r}"
        ) from error
