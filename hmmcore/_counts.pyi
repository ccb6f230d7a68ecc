from hmmcore._emissions import Densities
from hmmcore.checks import Doubles

class PoissonRates(Densities):
    def __init__(self, rates: Doubles) -> None: ...
