from hmmcore.checks import Doubles
from hmmcore.parameters import Parameters
from hmmcore.statistics import Statistics

def updated_probabilities(old: Doubles, counts: Doubles) -> Doubles: ...
def updated_gaussians(
    parameters: Parameters, statistics: Statistics, floor: Doubles
) -> tuple[Doubles, Doubles]: ...
def weakest_component(
    weights: Doubles, counts: Doubles, threshold: float
) -> tuple[int, int, float] | None: ...
