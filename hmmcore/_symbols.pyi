from hmmcore._emissions import Densities
from hmmcore.checks import Doubles

class SymbolTables(Densities):
    def __init__(self, emissionprob: Doubles) -> None: ...
