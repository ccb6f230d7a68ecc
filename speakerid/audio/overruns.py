"""Telling sound from stray bytes, where no header says which is which.

Played as samples, stray bytes are white noise at full scale: on average they step by 0.67 from one
sample to the next, or by 0.3 in a telephone's codes. Even clipped speech has smooth stretches.
"""

import math

import numpy as np
from numpy.typing import NDArray

_ROUGH_STEP = 0.15
_NOISE_STEP = 0.5
_WINDOW = 64  # frames


def without_stray_bytes(samples: NDArray[np.float32], vouched: float) -> NDArray[np.float32]:
    """Drop an ending that is noise, from no earlier than the share that a header vouches for."""
    known = math.ceil(vouched * samples.shape[1] - 1e-6)
    if known >= samples.shape[1]:
        return samples
    if 0 < _steps(samples[:, -_WINDOW:]).max() < _ROUGH_STEP:  # A glance is mostly enough.
        return samples
    steps = _steps(samples)
    overrun = steps[known:]
    usual = 2 * steps[: known or len(steps) // 2 + 1].mean()  # The sound may be loud noise.
    if known and _is_rough_throughout(overrun[overrun > 0], max(_ROUGH_STEP, usual)):
        return samples[:, :known]
    # The ending that is most like noise starts where the running excess is least.
    excess = np.cumsum(overrun - max(_NOISE_STEP, usual), dtype=np.float64)
    length = int(excess.argmin()) + 1
    return samples[:, : known + length] if excess[-1] - excess[length - 1] > 1 else samples


def _is_rough_throughout(steps: NDArray[np.float32], least: float) -> bool:
    count = max(len(steps) // _WINDOW, 1)
    windows = steps[: count * _WINDOW].reshape(count, -1)
    return bool(len(steps) and np.quantile(windows.mean(axis=1), 0.1) > least)


def _steps(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return how far each frame is from the one before, up to 1, which NaN also counts as."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.fmin(np.abs(np.diff(samples, prepend=samples[:, :1])), 1).mean(axis=0)
