import numpy as np
from numpy.typing import NDArray

def fill_power_spectra(
    samples: NDArray[np.float32],
    hop: int,
    preemphasis: float,
    window: NDArray[np.float32],
    turns: NDArray[np.float32],
    reversed_bits: NDArray[np.intc],
    power: NDArray[np.float32],
) -> None: ...
