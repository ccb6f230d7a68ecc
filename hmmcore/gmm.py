"""The Gaussian mixture, with the names of scikit-learn's GaussianMixture."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from hmmcore._mixtures import Mixtures
from hmmcore.batches import Data
from hmmcore.chain import draw_columns
from hmmcore.checks import MOST_COMPONENTS, Doubles, Frames, Indices, as_count, as_real_array
from hmmcore.corpus import Corpus
from hmmcore.estimator import Fixed
from hmmcore.gaussians import Gaussians
from hmmcore.mixture import MixtureEstimator
from hmmcore.parameters import Parameters
from hmmcore.threads import run_chunks, split_frames
from hmmcore.topology import Topology, make_topology

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_ONE_STATE = make_topology("ergodic", 1)


class GMM(MixtureEstimator):
    """A mixture of `n_mix` Gaussians. GMMHMM describes the settings."""

    _KIND = "GMM"

    def __init__(
        self,
        n_mix: int = 16,
        *,
        covariance_type: str = "diag",
        init: str = "kmeans",
        variance_floor: float = 1e-4,
        min_covar: ArrayLike = 0.0,
        prune_threshold: float | None = None,
        fixed: Fixed = (),
        n_init: int = 1,
        max_iter: int = 100,
        tol: float | None = 1e-4,
        random_state: Any = 0,
        n_jobs: int | None = 1,
    ) -> None:
        self.n_mix = n_mix
        self.covariance_type = covariance_type
        self.init = init
        self.variance_floor = variance_floor
        self.min_covar = min_covar
        self.prune_threshold = prune_threshold
        self.fixed = fixed
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def from_parameters(
        cls,
        weights: ArrayLike,
        means: ArrayLike,
        covars: ArrayLike,
        *,
        covariance_type: str | None = None,
    ) -> Self:
        """From arrays shaped like the fitted attributes. `covars` tells any type but "tied"."""
        weights = as_real_array(weights, "weights")
        means, covars = as_real_array(means, "means"), as_real_array(covars, "covars")
        if means.ndim != 2 or weights.shape != means.shape[:1]:
            raise ValueError(
                "weights must have shape (components,) and means (components, features), "
                f"got {weights.shape} and {means.shape}"
            )
        gaussians = Gaussians.checked(weights[None], means[None], covars[None], covariance_type)
        model = cls(len(weights), covariance_type=gaussians.covariance_type)
        model._fitted = Parameters(_ONE_STATE, gaussians)
        return model

    @property
    def weights_(self) -> Doubles:
        """Shape (components,)."""
        return self._parameters.emissions.weights[0]

    @property
    def means_(self) -> Doubles:
        """Shape (components, features)."""
        return self._parameters.emissions.means[0]

    @property
    def covars_(self) -> Doubles:
        """Shape (components, features) if diagonal, (components,) if spherical,
        (components, features, features) if full, and (features, features) if tied.
        """
        return self._parameters.emissions.covars[0]

    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Train on frames of shape (frames, features). `y` is ignored.

        A frame of weight 3 counts as three frames.
        """
        batches = [self._batch(X, None, sample_weight)]
        return self._fit(lambda: batches)

    def score_samples(self, X: Data) -> Doubles:
        """The log density of each frame."""
        return self._densities(self._batch(X).frames)

    def score(self, X: Data, y: object = None, sample_weight: Data | None = None) -> float:
        """The mean log density of the frames."""
        frames, _, weights = self._batch(X, None, sample_weight)
        densities = self._densities(frames)
        return float(densities.mean() if weights is None else densities @ weights / weights.sum())

    def predict_proba(self, X: Data) -> Doubles:
        """Each component's posterior, shape (frames, components)."""
        frames = self._batch(X).frames
        posteriors = np.zeros((len(frames), len(self.weights_)))
        self._score_into(frames, posteriors=posteriors)
        return posteriors

    def predict(self, X: Data) -> Indices:
        """The likeliest component of each frame."""
        frames = self._batch(X).frames
        labels = np.empty(len(frames), np.intp)
        self._score_into(frames, labels=labels)
        return labels

    def sample(self, n_samples: int = 1, random_state: Any = None) -> tuple[Doubles, Indices]:
        """Frames drawn from the mixture, and their components.

        Without a seed, each call takes the next draws from the model's own.
        """
        states, rng = self._draw_path(n_samples, random_state)
        gaussians = self._parameters.emissions
        components = draw_columns(gaussians.weights, states, rng)
        return gaussians.draw_from(states, components, rng), components

    def _densities(self, frames: Frames) -> Doubles:
        densities = np.empty(len(frames))
        self._score_into(frames, densities=densities)
        return densities

    def _score_into(
        self,
        frames: Frames,
        *,
        densities: Doubles | None = None,
        posteriors: Doubles | None = None,
        labels: Indices | None = None,
    ) -> None:
        mixtures = cast(Mixtures, self._parameters.network.densities)
        run_chunks(
            lambda chunk: mixtures.score_frames(frames, chunk, densities, posteriors, labels),
            split_frames(len(frames), self._parameters.frame_work),
            self.n_jobs,
        )

    def _given(self, name: str, value: ArrayLike) -> ArrayLike:
        return as_real_array(value, name)[None]

    def _components(self) -> list[int]:
        return [as_count(self.n_mix, "n_mix", at_most=MOST_COMPONENTS)]

    def _topology(self, corpus: Corpus) -> Topology:
        return _ONE_STATE
