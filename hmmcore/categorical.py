"""The hidden Markov model whose states emit symbols."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hmmcore._reestimation import updated_probabilities
from hmmcore._symbols import SymbolTables
from hmmcore.batches import as_symbols
from hmmcore.chain import Chain, count_free, draw_columns
from hmmcore.checks import Doubles, Indices, as_count, as_distributions, as_real_array, check_memory
from hmmcore.corpus import Corpus
from hmmcore.estimator import Fixed
from hmmcore.initialisation import draw_sample
from hmmcore.markov import HiddenMarkovModel
from hmmcore.parameters import Family, Parameters
from hmmcore.statistics import Statistics

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Symbols(Family):
    TRAINED = ("emissionprob",)
    read = staticmethod(as_symbols)

    emissionprob: Doubles  # (states, symbols)

    @classmethod
    def checked(cls, emissionprob: ArrayLike) -> Self:
        table = as_real_array(emissionprob, "emissionprob")
        if table.ndim != 2 or table.size == 0:
            raise ValueError(f"emissionprob must have shape (states, symbols), got {table.shape}")
        return cls(as_distributions(table, "emissionprob", table.shape))

    @classmethod
    def packed(cls, members: Sequence[Self]) -> SymbolTables:
        return SymbolTables(np.concatenate([member.emissionprob for member in members]))

    @property
    def origin(self) -> Doubles:
        return np.empty((*self.emissionprob.shape, 0))

    @property
    def n_features(self) -> int:
        return 1

    @property
    def width(self) -> int:
        return self.emissionprob.shape[1]

    @property
    def frame_work(self) -> int:
        return 8 * len(self.emissionprob)

    def count_free(self) -> int:
        return count_free(self.emissionprob)

    def updated(
        self, statistics: Statistics, least: float, fixed: Container[str], floor: None
    ) -> Self:
        if "emissionprob" in fixed:
            return self
        return type(self)(updated_probabilities(self.emissionprob, statistics.counts, least))

    def draw(self, states: Indices, rng: np.random.Generator) -> Indices:
        return draw_columns(self.emissionprob, states, rng)[:, None]


class CategoricalHMM(HiddenMarkovModel[Symbols]):
    """An HMM over the symbols 0 to `n_symbols` - 1, given with shape (frames,) or (frames, 1).

    If `n_symbols` is None, the highest symbol in the training data is the last. GMMHMM describes
    the other settings.
    """

    _KIND, _FAMILY = "CategoricalHMM", Symbols

    def __init__(
        self,
        n_states: int = 2,
        n_symbols: int | None = None,
        *,
        topology: str | ArrayLike = "ergodic",
        fixed: Fixed = (),
        n_init: int = 1,
        max_iter: int = 100,
        tol: float | None = 1e-6,
        random_state: Any = 0,
        n_jobs: int | None = 1,
    ) -> None:
        self.n_states = n_states
        self.n_symbols = n_symbols
        self.topology = topology
        self.fixed = fixed
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def from_parameters(
        cls,
        startprob: ArrayLike,
        transmat: ArrayLike,
        emissionprob: ArrayLike,
        end_states: ArrayLike | None = None,
    ) -> Self:
        """From arrays shaped like the fitted attributes."""
        symbols = Symbols.checked(emissionprob)
        return cls._from(startprob, transmat, end_states, symbols, n_symbols=symbols.width)

    @property
    def emissionprob_(self) -> Doubles:
        """Shape (states, symbols)."""
        return self._parameters.emissions.emissionprob

    def _symbols(self, corpus: Corpus) -> int:
        if self.n_symbols is not None:
            return as_count(self.n_symbols, "n_symbols")
        if (given := self._held()[1].get("emissionprob")) is not None:
            return Symbols.checked(given).width
        return 1 + max(int(batch.frames.max(initial=0)) for batch in corpus)

    def _check_size(self, corpus: Corpus) -> None:
        states, symbols = self._states, self._symbols(corpus)
        check_memory(states * (states + symbols), f"n_states={states} and n_symbols={symbols}")

    def _start(
        self, corpus: Corpus, floor: None, rng: np.random.Generator, first: bool
    ) -> Parameters[Symbols]:
        topology, states, symbols = self._topology(corpus), self._states, self._symbols(corpus)
        sample = draw_sample(corpus, states, rng)
        seen = sample.frames[:, 0].clip(0, symbols - 1)  # the E-step names one that is out of range
        table = np.tile(np.bincount(seen, minlength=symbols) + 1.0, (states, 1))
        chain: Chain = topology
        if topology.ordered:
            table /= table[0].sum()
            np.add.at(table, (sample.stretches(states, rng, first), seen), 1)
        else:
            table *= rng.exponential(size=table.shape)
            if "transmat" not in self._held()[0]:
                # With even transitions the order of the symbols counts for nothing, and EM creeps.
                lasting = topology.transmat * (1 + states * np.eye(states))
                chain = Chain(topology.startprob, _normalised(lasting), topology.endprob)
        return Parameters(chain, Symbols(_normalised(table)))


def _normalised(rows: Doubles) -> Doubles:
    return rows / rows.sum(axis=1, keepdims=True)
