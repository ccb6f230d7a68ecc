import numpy as np
from numpy.typing import NDArray

from hmmcore.checks import Doubles

def positive_definite(matrices: Doubles) -> NDArray[np.bool_]: ...
def roots_and_inverses(matrices: Doubles) -> tuple[Doubles, Doubles]: ...
