"""A model's parameters: a Markov chain, and what its states emit."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from hmmcore._emissions import Densities
from hmmcore._network import Network
from hmmcore.batches import as_frames
from hmmcore.chain import Chain, ReadOnly, checked_chain
from hmmcore.checks import Doubles, Frames, Indices, as_parameter
from hmmcore.statistics import Statistics

# A row or a component with less evidence than this, in frames of average weight, keeps its values.
_LEAST_COUNT = 1e-6


@dataclass(frozen=True, eq=False)
class Family(ReadOnly, ABC):
    """The parameters of every state's emissions. A family adds no recursion and no EM loop."""

    TRAINED: ClassVar[tuple[str, ...]]  # the fields that training changes
    read: ClassVar[Callable[..., Frames]] = staticmethod(as_frames)

    @classmethod
    @abstractmethod
    def checked(cls, *fields: Any, **named: Any) -> Self:
        """From a caller's arrays, which are copied."""

    @classmethod
    @abstractmethod
    def packed(cls, members: Sequence[Self]) -> Densities:
        """The scorer of members that have the same width, and are all correlated or all not."""

    @property
    @abstractmethod
    def origin(self) -> Doubles:
        """What moments are taken about, shape (states, components, features)."""

    @property
    def n_states(self) -> int:
        return len(self.origin)

    @property
    def n_features(self) -> int:
        return self.origin.shape[2]

    @property
    def width(self) -> int:
        """The number of features, or of symbols."""
        return self.n_features

    @property
    def correlated(self) -> bool:
        """Whether second moments are outer products."""
        return False

    @property
    def frame_work(self) -> int:
        """Roughly the cost of scoring one frame, in diagonal Gaussians × features."""
        return self.origin.size

    @abstractmethod
    def count_free(self) -> int: ...

    @abstractmethod
    def updated(
        self, statistics: Statistics, least: float, fixed: Container[str], floor: Any
    ) -> Self:
        """By maximum likelihood, except for what is `fixed` or has a count below `least`."""

    @abstractmethod
    def draw(self, states: Indices, rng: np.random.Generator) -> Frames:
        """A frame from each of these states."""


Emitting = TypeVar("Emitting", bound=Family)


@dataclass(frozen=True, eq=False)
class Parameters(Generic[Emitting]):
    chain: Chain
    emissions: Emitting

    @cached_property
    def network(self) -> Network:
        return network_of([self])

    @property
    def frame_work(self) -> int:
        return self.emissions.frame_work + self.chain.transmat.size

    def __reduce__(self) -> tuple[Any, ...]:
        return Parameters, (self.chain, self.emissions)

    def fields(self) -> dict[str, Any]:
        return vars(self.chain) | vars(self.emissions)

    def count_free(self) -> int:
        return self.chain.count_free() + self.emissions.count_free()

    def updated(
        self, statistics: Statistics, fixed: Container[str], floor: Any
    ) -> Parameters[Emitting]:
        """The M-step."""
        least = _LEAST_COUNT * (statistics.weight / max(statistics.n_frames, 1) or 1)
        return Parameters(
            self.chain.updated(statistics, least, fixed),
            self.emissions.updated(statistics, least, fixed, floor),
        )

    def replaced(self, values: Mapping[str, Any]) -> Parameters[Emitting]:
        """With a caller's arrays in place of those that have the same names."""
        if not values:
            return self
        fields = self.fields()
        for name, value in values.items():
            fields[name] = as_parameter(value, name, fields[name].shape)
        emissions = self.emissions.checked(*(fields[name] for name in vars(self.emissions)))
        moves = fields["startprob"], fields["transmat"], self.chain.end_states
        return Parameters(checked_chain(emissions.n_states, *moves), emissions)


def network_of(models: Sequence[Parameters[Any]]) -> Network:
    members = [model.emissions for model in models]
    return Network([model.chain for model in models], members[0].packed(members))
