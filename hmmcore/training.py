"""The one EM loop, with per-state pruning by summed gamma (Seo, Lee, Rheem and Lee, 2003)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hmmcore._reestimation import weakest_component
from hmmcore.parameters import Parameters
from hmmcore.statistics import Statistics
from hmmcore.updates import without_component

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
    parameters: Parameters,
    *,
    expect: Callable[[Parameters], Statistics],
    update: Callable[[Parameters, Statistics], Parameters],
    max_iter: int,
    tol: float | None,
    prune_threshold: float | None,
) -> tuple[Parameters, TrainingReport]:
    """Alternate `expect` and `update` until the gain in log-likelihood a frame is below `tol`."""
    history: list[float] = []
    pruned: list[Removal] = []
    earliest_stop = 2 if prune_threshold is None else _UNPRUNED_ITERATIONS + 1
    for iteration in range(1, max_iter + 1):
        statistics = expect(parameters)
        if prune_threshold is not None and iteration > _UNPRUNED_ITERATIONS:
            weakest = weakest_component(parameters.weights, statistics.counts, prune_threshold)
            if weakest is not None:
                pruned.append(removal := Removal(iteration, *weakest))
                parameters = without_component(parameters, removal.state, removal.component)
                statistics = expect(parameters)
                earliest_stop = iteration + _STEADY_ITERATIONS
        parameters = update(parameters, statistics)
        history.append(statistics.log_likelihood)
        if (
            tol is not None
            and iteration >= earliest_stop
            and abs(history[-1] - history[-2]) < tol * statistics.n_frames
        ):
            return parameters, TrainingReport("converged", tuple(history), tuple(pruned))
    return parameters, TrainingReport("max_iter", tuple(history), tuple(pruned))
