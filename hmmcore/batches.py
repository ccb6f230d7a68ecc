"""The data that callers pass: frames or symbols, where their sequences end, and their weights."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from hmmcore._ranges import total_of_counts
from hmmcore.checks import Doubles, Frames, Indices, as_real_array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# One array, or a list with an array for each sequence.
Data: TypeAlias = "ArrayLike | Sequence[ArrayLike]"

_KERNEL_TYPES = (np.dtype(np.float32), np.dtype(np.float64))
_LIGHTEST, _HEAVIEST = 1e-30, 1e30


class Batch(NamedTuple):
    """Sequence i is frames[bounds[i]:bounds[i + 1]]."""

    frames: Frames
    bounds: Indices
    weights: Doubles | None = None


def as_frames(X: Any, name: str = "X") -> Frames:
    """Shape (frames, features). The kernels check the width and the values as they read."""
    frames = as_real_array(X, name)
    if frames.ndim != 2:
        raise ValueError(
            f"{name} must have shape (frames, features), got {frames.shape}. Use reshape(-1, 1) "
            "for a single feature, and a list of such arrays for several sequences"
        )
    if frames.size == 0:
        raise ValueError(f"{name} needs at least one frame and one feature, got {frames.shape}")
    if frames.dtype not in _KERNEL_TYPES or not frames.flags.aligned:
        return frames.astype(np.float64)
    return frames


def as_counts(X: Any, name: str = "X") -> Frames:
    """As frames, but one feature needs no axis of its own."""
    counts = as_real_array(X, name)
    return as_frames(counts[:, None] if counts.ndim == 1 else counts, name)


def as_symbols(X: Any, name: str = "X") -> Frames:
    """A column of indices. The kernels check their range as they read."""
    symbols = as_real_array(X, name)
    if symbols.shape[1:] not in ((), (1,)) or symbols.ndim == 0 or symbols.size == 0:
        raise ValueError(
            f"{name} must have shape (frames,) or (frames, 1), with at least one frame, got "
            f"{symbols.shape}. Use a list of such arrays for several sequences"
        )
    with np.errstate(invalid="ignore"):
        indices = np.require(symbols, np.intp, ("C", "A"))
    if not np.can_cast(symbols.dtype, np.intp) and (wrong := indices != symbols).any():
        row = wrong.argmax()
        raise ValueError(
            f"{name} must hold whole numbers, but has {symbols.flat[row]} in row {row}"
        )
    return indices.reshape(-1, 1)


def is_listed(X: Any, read: Callable[..., Frames] = as_frames) -> bool:
    """Whether each item of X is a sequence, and not a frame."""
    if hasattr(X, "dtype"):
        if X.dtype != object or X.ndim != 1:
            return X.ndim == 3
    elif not isinstance(X, list | tuple):
        return False
    first = next(iter(X), 0)
    depth = as_real_array(first, "X").ndim
    # One axis is enough for symbols, and for an array of counts. But [[0], [2], [1]] is a column.
    if depth == 1 and (read is as_symbols or (read is as_counts and hasattr(first, "dtype"))):
        return any(np.size(item) != 1 for item in X)
    return depth > 1


def as_batch(
    X: Any,
    lengths: ArrayLike | None,
    sample_weight: Data | None = None,
    read: Callable[..., Frames] = as_frames,
    name: str = "X",
) -> Batch:
    """From one array, which `lengths` may divide, or from a list of sequences."""
    if is_listed(X, read):
        frames, sizes = _joined(X, read, name)
        if lengths is not None and not np.array_equal(lengths, sizes):
            raise ValueError(f"{name} is a list of sequences, so it needs no lengths or labels")
        lengths = sizes
        if sample_weight is not None and is_listed(sample_weight, as_symbols):
            sample_weight = _joined(sample_weight, as_counts, "sample_weight")[0].ravel()
    else:
        frames = read(X, name)
    weights = None if sample_weight is None else _as_weights(sample_weight, len(frames))
    return Batch(frames, _as_bounds(lengths, len(frames)), weights)


def _joined(X: Any, read: Callable[..., Frames], name: str) -> tuple[Frames, list[int]]:
    sequences = [read(sequence, f"{name}[{index}]") for index, sequence in enumerate(X)]
    if len(widths := {sequence.shape[1] for sequence in sequences}) != 1:
        raise ValueError(f"{name} needs sequences of one width, got widths {sorted(widths)}")
    return np.concatenate(sequences), list(map(len, sequences))


def _as_bounds(lengths: ArrayLike | None, frames: int) -> Indices:
    """Where each sequence starts, and where the last one stops."""
    if lengths is None:
        return np.array((0, frames), np.intp)
    sizes = as_real_array(lengths, "lengths")
    if sizes.ndim != 1 or sizes.size == 0:
        raise ValueError(f"lengths must be a list of frame counts, got shape {sizes.shape}")
    if (total := total_of_counts(sizes.astype(np.float64))) is None:
        raise ValueError("lengths must be whole numbers of at least 1")
    if total != frames:
        raise ValueError(
            f"lengths add up to {total:.0f}, but X has {frames} frames. For cross-validation, "
            "give X as a list of sequences and no lengths"
        )
    bounds = np.zeros(len(sizes) + 1, np.intp)
    np.add.accumulate(sizes.astype(np.intp), out=bounds[1:])
    return bounds


def _as_weights(sample_weight: Any, frames: int) -> Doubles:
    weights = np.require(as_real_array(sample_weight, "sample_weight"), np.float64, ("C", "A"))
    if weights.shape != (frames,):
        raise ValueError(f"sample_weight must have shape {(frames,)}, got {weights.shape}")
    if not (weights.min() >= 0 and _LIGHTEST <= weights.max() <= _HEAVIEST):
        raise ValueError(
            f"sample_weight must be at least 0, and its largest {_LIGHTEST:g} to {_HEAVIEST:g}"
        )
    return weights
