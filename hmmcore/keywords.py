"""Keyword spotting: left-to-right HMMs against a filler, with a free start and end."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from hmmcore._keywords import best_paths, pass_tokens

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class KeywordSearch:
    """Finds keywords in a stream of any length, in constant memory.

    Keyword i is a chain of `n_states[i]` states. `stay`, `advance` and `skip` are the log weights
    of moving on by no, one and two states. The search sees only `ratios`, (frames, all states):
    each state's log density less the filler's, so any kind of emission will do. A path's score is
    the sum of its ratios and moves, which is its log-likelihood ratio against the filler alone.
    """

    def __init__(
        self, n_states: ArrayLike, *, stay: float = 0, advance: float = 0, skip: float = -np.inf
    ) -> None:
        sizes = np.asarray(n_states)
        if sizes.ndim != 1 or sizes.dtype.kind not in "iu" or not sizes.size or sizes.min() < 2:
            raise ValueError(f"n_states must list whole numbers of at least 2, got {n_states!r}")
        self._moves = {"stay": stay, "advance": advance, "skip": skip}
        if not all(weight < np.inf for weight in self._moves.values()):
            raise ValueError(f"log weights must be numbers below infinity, got {self._moves}")
        self._bounds = np.zeros(len(sizes) + 1, np.intp)
        sizes.cumsum(out=self._bounds[1:])
        self._scores = np.full((2, self._bounds[-1]), -np.inf, np.float32)
        self._ages = np.zeros((2, self._bounds[-1]), np.intc)

    def feed(self, ratios: ArrayLike) -> tuple[NDArray[np.float32], NDArray[np.intc]]:
        """Go on through more frames, and describe the best path that ends in each of them.

        Returns its score and its length in frames, each as (frames, keywords). The score is -inf
        until a keyword's last state can be reached.
        """
        return pass_tokens(
            self._moves, self._bounds, self._checked(ratios), self._scores, self._ages
        )

    def align(self, ratios: ArrayLike) -> NDArray[np.intp]:
        """Each keyword's best path through these frames alone, as (keywords, frames).

        It holds the state, counted within the keyword, or -1 before and after the keyword.
        """
        return best_paths(self._moves, self._bounds, self._checked(ratios))

    def _checked(self, ratios: ArrayLike) -> NDArray[np.float32]:
        ratios = np.ascontiguousarray(ratios, np.float32)
        if ratios.shape[1:] != self._scores.shape[1:]:
            raise ValueError(
                f"ratios must have shape (frames, {self._bounds[-1]}), got {ratios.shape}"
            )
        if ratios.size and not ratios.max() < np.inf:
            raise ValueError("ratios must not hold NaN or +inf")
        return ratios
