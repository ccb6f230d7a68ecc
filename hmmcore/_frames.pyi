from hmmcore.checks import Doubles, Frames, Indices

def feature_moments(
    X: Frames, weights: Doubles | None, origin: Doubles, bounds: Indices
) -> Doubles: ...
