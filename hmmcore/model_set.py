"""Scores many models on the same frames."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from hmmcore.batches import Data, as_batch, is_listed
from hmmcore.checks import Doubles
from hmmcore.estimator import Estimator
from hmmcore.parameters import Parameters, network_of
from hmmcore.threads import CHUNK_WORK, run_chunks, split_sequences

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_GROUP_STATES = 240  # a block of scores for this many states stays in the second-level cache
_GROUP_VALUES = 2**16  # means in a group, for the same reason
_FEW_STATES = 8  # above this, a densely connected model is quicker alone, without exp and log


class ModelSet:
    """A snapshot of fitted models, of any sizes, that take the same frames, symbols or counts.

    Their states are laid side by side, so one recursion advances many models at once.
    """

    def __init__(self, models: Iterable[Estimator[Any]], *, n_jobs: int | None = 1) -> None:
        if not isinstance(models, Iterable):
            raise ValueError(f"a ModelSet takes a list of models, got {type(models).__name__}")
        self.n_jobs = n_jobs
        self._models: list[Parameters[Any]] = []
        for index, model in enumerate(models):
            if not isinstance(model, Estimator):
                raise ValueError(f"model {index} is a {type(model).__name__}, not one of hmmcore's")
            self._models.append(model._parameters)
        if not self._models:
            raise ValueError("a ModelSet needs at least one model")
        if len(families := {type(model.emissions).__name__ for model in self._models}) > 1:
            raise ValueError(f"the models must emit the same kind of data, got {sorted(families)}")
        if len(widths := {model.emissions.width for model in self._models}) > 1:
            raise ValueError(f"the models must have the same features, got widths {sorted(widths)}")
        self._pack()

    def _pack(self) -> None:
        self._networks = [
            group[0].network if len(group) == 1 else network_of(group)
            for group in _groups(self._models)
        ]
        self._frame_work = sum(model.emissions.frame_work for model in self._models)

    def __len__(self) -> int:
        return len(self._models)

    def score(self, X: Data, lengths: ArrayLike | None = None) -> Doubles:
        """The total log-likelihood of X under each model.

        The shape is (models,) or, for a list of sequences or with `lengths`, (sequences, models). A
        model that cannot reach an end state in so few frames scores -inf.
        """
        read = self._models[0].emissions.read
        frames, bounds, _ = as_batch(X, lengths, read=read)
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
        return rows[0][0] if lengths is None and not is_listed(X, read) else np.concatenate(rows)

    def __getstate__(self) -> tuple[Any, ...]:
        return self._models, self.n_jobs

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._models, self.n_jobs = state
        self._pack()


def _groups(models: list[Parameters[Any]]) -> Iterator[list[Parameters[Any]]]:
    """Runs of models that are scored together."""
    for _, alike in groupby(models, lambda model: model.emissions.correlated):
        group: list[Parameters[Any]] = []
        states = values = 0
        for model in alike:
            transmat, work = model.chain.transmat, model.emissions.frame_work
            size = len(transmat)
            if size > _FEW_STATES and np.count_nonzero(transmat > 0) > _FEW_STATES * size:
                size = _GROUP_STATES
            states, values = states + size, values + work
            if group and (states > _GROUP_STATES or values > _GROUP_VALUES):
                yield group
                group, states, values = [], size, work
            group.append(model)
        yield group
