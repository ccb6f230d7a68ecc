from hmmcore.checks import Doubles

class Densities:
    def in_data_units(self, first: Doubles, second: Doubles) -> tuple[Doubles, Doubles]: ...
