from hmmcore._emissions import Densities

class GivenScores(Densities):
    def __init__(self, states: int) -> None: ...
