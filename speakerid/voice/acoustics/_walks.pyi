import numpy as np
from numpy.typing import NDArray

def best_path(
    merits: NDArray[np.float64], octaves: NDArray[np.float64], jump_cost: float, switch_cost: float
) -> NDArray[np.intp]: ...
def walk_pulses(
    samples: NDArray[np.float64], periods: NDArray[np.float64], start: int, anchor: int
) -> list[float]: ...
