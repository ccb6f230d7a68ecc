from hmmcore._emissions import Densities
from hmmcore.checks import Doubles, Frames, Indices

class Mixtures(Densities):
    def score_frames(
        self,
        X: Frames,
        bounds: Indices,
        densities: Doubles | None = None,
        posteriors: Doubles | None = None,
        labels: Indices | None = None,
    ) -> None: ...
