from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hmmcore._emissions import Densities
from hmmcore.chain import Chain
from hmmcore.checks import Doubles, Frames, Indices

Carried: TypeAlias = tuple[bytes, float]

class Network:
    @property
    def densities(self) -> Densities: ...
    def __init__(self, chains: list[Chain], densities: Densities) -> None: ...
    def score(self, X: Frames, bounds: Indices) -> Doubles: ...
    def decode(self, X: Frames, bounds: Indices, path: Indices) -> float: ...
    def state_posteriors(
        self, X: Frames, bounds: Indices, posteriors: Doubles, transitions: Doubles | None = None
    ) -> float: ...
    def filter(self, X: Frames, carried: Carried | None) -> tuple[Doubles, float, Carried]: ...
    def accumulate(
        self, X: Frames, bounds: Indices, weights: NDArray[np.float32] | None = None
    ) -> tuple[Doubles, Doubles, Doubles, Doubles, Doubles, float, int]: ...
