"""The one EM loop, with per-state pruning by summed gamma (Seo, Lee, Rheem and Lee, 2003)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from hmmcore.statistics import Statistics

Model = TypeVar("Model")

_UNPRUNED_ITERATIONS = 5  # nothing is pruned in this many first iterations
_STEADY_ITERATIONS = 5  # a pruned model has converged only after this many without a removal


class Removal(NamedTuple):
    """A pruned component, and its share of its state's summed gamma. Iterations count from 1."""

    iteration: int
    state: int
    component: int
    share: float


@dataclass(frozen=True)
class TrainingReport:
    """Why training stopped, and what happened on the way."""

    reason: Literal["converged", "max_iter"]
    log_likelihoods: tuple[float, ...]  # of the training data, before each iteration's update
    pruned: tuple[Removal, ...]

    @property
    def converged(self) -> bool:
        return self.reason == "converged"

    @property
    def n_iter(self) -> int:
        return len(self.log_likelihoods)


def train(
    parameters: Model,
    *,
    expect: Callable[[Model], Statistics],
    update: Callable[[Model, Statistics], Model],
    prune: Callable[[Model, Statistics], tuple[Model, tuple[int, int, float]] | None] | None,
    max_iter: int,
    tol: float | None,
) -> tuple[Model, TrainingReport]:
    """Alternate `expect` and `update` until the gain in log-likelihood a frame is below `tol`.

    `prune` gives None, or the model without a component and that one's state, index and share.
    """
    history: list[float] = []
    pruned: list[Removal] = []
    earliest_stop = 2 if prune is None else _UNPRUNED_ITERATIONS + 1
    for iteration in range(1, max_iter + 1):
        statistics = expect(parameters)
        if prune and iteration > _UNPRUNED_ITERATIONS and (cut := prune(parameters, statistics)):
            parameters, weakest = cut
            pruned.append(Removal(iteration, *weakest))
            statistics = expect(parameters)
            earliest_stop = iteration + _STEADY_ITERATIONS
        parameters = update(parameters, statistics)
        history.append(statistics.log_likelihood)
        if (
            tol is not None
            and iteration >= earliest_stop
            and abs(history[-1] - history[-2]) < tol * statistics.weight
        ):
            return parameters, TrainingReport("converged", tuple(history), tuple(pruned))
    return parameters, TrainingReport("max_iter", tuple(history), tuple(pruned))
