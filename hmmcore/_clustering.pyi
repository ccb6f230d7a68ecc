import numpy as np

from hmmcore.checks import Doubles, Frames, Indices

def cluster(
    X: Frames, size: int, mean: Doubles, spread: float, rng: np.random.Generator | None
) -> tuple[Indices, Doubles, Doubles, Doubles]: ...
