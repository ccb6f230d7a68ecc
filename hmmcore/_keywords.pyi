import numpy as np
from numpy.typing import NDArray

def pass_tokens(
    moves: dict[str, float],
    bounds: NDArray[np.intp],
    ratios: NDArray[np.float32],
    scores: NDArray[np.float32],
    ages: NDArray[np.intc],
) -> tuple[NDArray[np.float32], NDArray[np.intc]]: ...
def best_paths(
    moves: dict[str, float], bounds: NDArray[np.intp], ratios: NDArray[np.float32]
) -> NDArray[np.intp]: ...
