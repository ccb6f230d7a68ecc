"""Scores many models on the same frames."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from hmmcore._network import Network
from hmmcore.checks import Doubles, as_batch
from hmmcore.estimator import Estimator
from hmmcore.parameters import Parameters
from hmmcore.threads import CHUNK_WORK, run_chunks, split_sequences

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_GROUP_STATES = 240  # a block of scores for this many states stays in the second-level cache
_GROUP_VALUES = 2**16  # means in a group, for the same reason
_FEW_STATES = 8  # above this, a densely connected model is quicker alone, without exp and log


class ModelSet:
    """A snapshot of fitted GMMs and GMMHMMs, of any sizes, that have the same features.

    Their states are laid side by side, so one recursion advances many models at once.
    """

    def __init__(self, models: Iterable[Estimator], *, n_jobs: int | None = 1) -> None:
        if not isinstance(models, Iterable):
            raise ValueError(f"a ModelSet takes a list of models, got {type(models).__name__}")
        self.n_jobs = n_jobs
        self._models: list[Parameters] = []
        for index, model in enumerate(models):
            if not isinstance(model, Estimator):
                raise ValueError(f"model {index} is a {type(model).__name__}, not a GMM or GMMHMM")
            self._models.append(model._parameters)
        widths = {model.means.shape[2] for model in self._models}
        if not widths:
            raise ValueError("a ModelSet needs at least one model")
        if len(widths) > 1:
            raise ValueError(f"the models must have the same features, got widths {sorted(widths)}")
        self._pack()

    def _pack(self) -> None:
        self._networks = [
            group[0].network if len(group) == 1 else Network(group)
            for group in _groups(self._models)
        ]
        self._frame_work = sum(model.means.size for model in self._models)

    def __len__(self) -> int:
        return len(self._models)

    def score(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Doubles:
        """The total log-likelihood of frames X (frames, features) under each model.

        The shape is (models,) or, with `lengths`, (sequences, models). A model that cannot reach
        an end state in so few frames scores -inf.
        """
        frames, bounds = as_batch(X, lengths)
        chunks = split_sequences(bounds, self._frame_work // len(self._networks))
        tasks = [(network, chunk) for chunk in chunks for network in self._networks]
        worth_threads = len(frames) * self._frame_work > 2 * CHUNK_WORK
        parts = run_chunks(
            lambda task: task[0].score(frames, task[1]), tasks, self.n_jobs if worth_threads else 1
        )
        groups = len(self._networks)
        rows = [
            np.concatenate(parts[at : at + groups], axis=1) for at in range(0, len(parts), groups)
        ]
        return rows[0][0] if lengths is None else np.concatenate(rows)

    def __getstate__(self) -> tuple[Any, ...]:
        return self._models, self.n_jobs

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._models, self.n_jobs = state
        self._pack()


def _groups(models: list[Parameters]) -> Iterator[list[Parameters]]:
    """Runs of models that are scored together."""
    group: list[Parameters] = []
    states = values = 0
    for model in models:
        size = len(model.startprob)
        if size > _FEW_STATES and np.count_nonzero(model.transmat > 0) > _FEW_STATES * size:
            size = _GROUP_STATES
        states, values = states + size, values + model.means.size
        if group and (states > _GROUP_STATES or values > _GROUP_VALUES):
            yield group
            group, states, values = [], size, model.means.size
        group.append(model)
    yield group
