"""Training one speaker's HMM."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmcore import GMMHMM
from speakerid.features.pca import PCA
from speakerid.features.spectra import Frames
from speakerid.recipes.base import Arrays, Takes, Voiceprint
from speakerid.recipes.paper.scoring import PaperGallery, speaker_fit
from speakerid.recipes.settings import check_setting

_FOLDS = 5
_ODD_GAP = 8.0  # nats a frame below the speaker's usual take
_FEW_FRAMES = 200  # With this many, half the correlation that PCA finds is taken to be chance.


@dataclass(frozen=True, kw_only=True)
class Training:
    """The settings of each speaker's left-to-right HMM."""

    n_states: int = 6
    n_mix: int = 8
    """The components in every state, before pruning."""
    prune_threshold: float | None = 0.12
    """A component with a smaller share of its state is removed. 0 or None removes nothing."""
    pca: int = 25
    """The dimensions that PCA keeps; 0 for no PCA."""
    pca_per_speaker: bool = False
    """Give each speaker their own PCA, in place of one for the whole bank."""
    variance_floor: float = 0.6
    """A share of the variance of the speaker's frames. The paper does not state its own."""
    max_iter: int = 100
    tol: float = 1e-4
    """The gain in log-likelihood a frame below which training may stop."""
    seed: int = 0

    def __post_init__(self) -> None:
        check_setting(self, "n_states", int, 1, 64)
        check_setting(self, "n_mix", int, 1, 256)
        if self.prune_threshold is not None:
            check_setting(self, "prune_threshold", float, 0, 1)
        check_setting(self, "pca", int, 0, 255)
        check_setting(self, "pca_per_speaker", bool, 0, 1)
        check_setting(self, "variance_floor", float, 0.001, 10)
        check_setting(self, "max_iter", int, 1, 10_000)
        check_setting(self, "tol", float, 0, 1)
        check_setting(self, "seed", int, 0, 2**32 - 1)


def population_axes(takes: Sequence[Frames]) -> dict[str, NDArray[np.float32]]:
    """Return PCA's `axes`, and the `least` variance to expect of new frames on each.

    In few frames, some directions look far narrower than they are.
    """
    frames = np.concatenate(takes)
    axes = PCA.fit(frames).axes
    doubt = _FEW_FRAMES / (_FEW_FRAMES + len(frames))
    return {"axes": axes, "least": doubt * (frames.var(axis=0) @ axes**2)}


@dataclass(frozen=True)
class PaperModel:
    """The settings, with the bank's PCA if it has one."""

    settings: Training
    learnt: Arrays

    def voiceprint(self, takes: Takes) -> Voiceprint:
        """Train on the takes in the speaker's most common band; the wider one if two tie."""
        bands = [int(take["band"]) for take in takes]
        band = max(set(bands), key=lambda band: (bands.count(band), band))
        frames = [take["frames"] for take in takes if take["band"] == band]
        detail = self._train(frames)
        fits = self._held_out_fits(frames) if frames[1:] else [self._fit(detail, frames[0])]
        return Voiceprint(np.array([band], np.uint64), {**detail, "own_fits": np.array(fits)})

    def copied_takes(self, takes: Takes) -> list[bool]:
        # A copy only counts one take twice here, so none is looked for.
        return [False] * len(takes)

    def odd_takes(self, takes: Takes) -> list[bool]:
        """Name takes of another band than most, or that the others explain far worse than usual."""
        bands = np.array([take["band"] for take in takes])
        odd = 2 * (bands[:, None] == bands).sum(axis=1) <= len(takes)
        if len(takes) > 2:
            fits = self._held_out_fits([take["frames"] for take in takes])
            odd |= fits < np.median(fits) - _ODD_GAP
        return odd.tolist()

    def gallery(self, keys: NDArray[np.uint64], detail: Callable[[int], Arrays]) -> PaperGallery:
        return PaperGallery(keys, detail, self._shared_axes)

    @property
    def _shared_axes(self) -> Frames | None:
        return self.learnt["axes"][:, : self.settings.pca] if self.learnt else None

    def _train(self, takes: Sequence[Frames]) -> Arrays:
        settings, size = self.settings, self.settings.pca
        frames = np.concatenate(takes)
        detail: dict[str, NDArray[Any]] = {}
        pca = population_axes(takes) if size and settings.pca_per_speaker else self.learnt
        least = pca["least"] if pca else np.zeros(frames.shape[1])
        if pca:
            frames = frames @ pca["axes"]
        if pca and settings.pca_per_speaker:
            # One Gaussian covers the discarded directions, so all speakers explain the same data.
            detail["axes"] = pca["axes"]
            detail["rest_means"] = frames[:, size:].mean(axis=0)
            detail["rest_covars"] = np.maximum(frames.var(axis=0), least)[size:]
        kept = slice(size if pca else None)
        hmm = GMMHMM(
            settings.n_states,
            settings.n_mix,
            prune_threshold=settings.prune_threshold or None,
            variance_floor=settings.variance_floor,
            min_covar=settings.variance_floor * least[kept],
            max_iter=settings.max_iter,
            tol=settings.tol,
            random_state=settings.seed,
        ).fit(frames[:, kept], [len(take) for take in takes])
        return detail | {
            "transmat": hmm.transmat_,
            "weights": hmm.weights_,
            "means": hmm.means_.astype(np.float32),
            "covars": hmm.covars_.astype(np.float32),
        }

    def _held_out_fits(self, takes: Sequence[Frames]) -> NDArray[np.float64]:
        """Return how well each take fits a model that was trained without it."""
        folds = min(len(takes), _FOLDS)
        details = [
            self._train([take for index, take in enumerate(takes) if index % folds != fold])
            for fold in range(folds)
        ]
        return np.array([self._fit(details[i % folds], take) for i, take in enumerate(takes)])

    def _fit(self, detail: Arrays, frames: Frames) -> float:
        return speaker_fit(detail, frames, self._shared_axes)
