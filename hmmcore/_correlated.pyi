from collections.abc import Sequence

from hmmcore._mixtures import Mixtures
from hmmcore.gaussians import Gaussians

class CorrelatedMixtures(Mixtures):
    def __init__(self, models: Sequence[Gaussians]) -> None: ...
