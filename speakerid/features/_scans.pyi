import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]
_Flags = NDArray[np.bool_]

def run_edges(flags: _Flags) -> NDArray[np.intp]: ...
def widened(flags: _Flags, reach: int) -> _Flags: ...
def sustained_peak(values: _Floats, frames: int) -> float: ...
def above_noise(bands: _Floats, noise: _Floats, silence: float) -> tuple[_Floats, _Floats]: ...
def measure_peaks(
    power: _Floats, highest: NDArray[np.intp], reach: int
) -> tuple[_Floats, _Floats]: ...
def add_echo(
    power: _Floats,
    decay: float,
    strength: float,
    longest: int,
    beating: _Floats,
    looks: _Floats,
    least: float,
) -> None: ...
