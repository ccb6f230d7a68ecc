"""A phrase as a left-to-right chain of Gaussians of unit variance."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hmmcore import KeywordSearch
from speakerid.features.spectra import Frames

Path = NDArray[np.intp]
"""The state of each frame."""

_FEWEST_STATES = 3
_ALIGNMENTS = 2
_BLUR = 0.15  # of a frame that counts for each neighbouring state, so that none is empty
_ENTICEMENT = 1000  # added to every density, so that a path takes in every frame that it can


class Chains:
    """The states of several phrases, side by side."""

    def __init__(self, means: Sequence[Frames]) -> None:
        self.sizes = np.array([len(states) for states in means])
        self.firsts = self.sizes.cumsum() - self.sizes
        self.means = every = np.concatenate(means, dtype=np.float32)
        # The last two rows meet a 1, and all that is the same for each state.
        self._weights = weights = np.empty((every.shape[1] + 2, len(every)), np.float32)
        weights[:-2], weights[-2], weights[-1] = every.T, -0.5 * np.vecdot(every, every), 1

    def ratios(self, frames: Frames, filler: NDArray[np.floating] | float) -> Frames:
        """Return each state's log density less the filler's, as (frames, states)."""
        terms = np.empty((len(frames), len(self._weights)), np.float32)
        terms[:, :-2], terms[:, -2] = frames, 1
        constant = 0.5 * frames.shape[1] * math.log(2 * math.pi)
        terms[:, -1] = -0.5 * np.vecdot(frames, frames) - filler - constant
        return terms @ self._weights


def align(takes: Sequence[Frames], frames_per_state: float, most_states: int) -> list[Path]:
    """Return each take's path through one chain, by Viterbi training from an even start."""
    typical = float(np.median([len(frames) for frames in takes]))
    count = min(max(int(typical / frames_per_state), _FEWEST_STATES), most_states)
    paths = [np.rint(np.linspace(0, count - 1, len(frames))).astype(np.intp) for frames in takes]
    search = KeywordSearch([count], stay=-0.5, skip=-2)
    for _ in range(_ALIGNMENTS if len(takes) > 1 else 0):
        chain = Chains([state_means(takes, paths)])
        found = (search.align(chain.ratios(frames, -_ENTICEMENT))[0] for frames in takes)
        # A take that is too short to pass through the states keeps its even path.
        paths = [new if new.min() >= 0 else old for new, old in zip(found, paths, strict=True)]
    return paths


def state_means(takes: Sequence[Frames], paths: Sequence[Path], shrinkage: float = 0) -> Frames:
    """Return (states, features). `shrinkage` draws them towards 0, the average frame."""
    count = paths[0][-1] + 1
    sums, frames = np.zeros((count, takes[0].shape[1] + 1), np.float32), np.concatenate(takes)
    np.add.at(sums, np.concatenate(paths), np.column_stack([frames, np.ones(len(frames), "f4")]))
    blurred = sums.copy()
    blurred[1:] += _BLUR * sums[:-1]
    blurred[:-1] += _BLUR * sums[1:]
    counts = blurred[:, -1:]
    return blurred[:, :-1] / (counts + shrinkage * counts.mean() + 1e-6)
