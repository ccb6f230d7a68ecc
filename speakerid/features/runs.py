"""Runs of true values."""

import numpy as np
from numpy.typing import NDArray

from speakerid.features._scans import run_edges


def find_runs(flags: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return where each run of true values starts, and where it stops (one past its end)."""
    changes = run_edges(flags)
    return changes[::2], changes[1::2]
