from hmmcore.checks import Doubles
from hmmcore.statistics import Statistics

def updated_probabilities(old: Doubles, counts: Doubles, least: float) -> Doubles: ...
def updated_moments(
    old_means: Doubles, statistics: Statistics, least: float, move_means: bool
) -> tuple[Doubles, Doubles]: ...
def weakest_component(
    weights: Doubles, counts: Doubles, threshold: float
) -> tuple[int, int, float] | None: ...
