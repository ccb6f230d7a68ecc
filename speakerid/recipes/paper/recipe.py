"""The paper's settings and features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from speakerid.errors import SettingsError
from speakerid.features.cepstra import cepstra, deltas, subtract_mean
from speakerid.features.endpoints import RATE, Speech
from speakerid.features.filterbanks import ENERGY_FLOOR, filter_bank, log_energies
from speakerid.features.spectra import Frames, fft_size, power_spectra
from speakerid.recipes.base import Arrays, Takes
from speakerid.recipes.paper.model import PaperModel, Training, population_axes
from speakerid.recipes.settings import check_setting

# Hz. Recordings are compared only if their bandwidths round down to the same one of these.
_BANDS = (2000, 4000, 5500, 8000)
_POPULATION_LIMIT = 1000


@dataclass(frozen=True, kw_only=True)
class PaperRecipe(Training):
    """Pruning from 8 components with PCA-25, the paper's best system.

    Its baseline is `PaperRecipe(n_mix=5, prune_threshold=0, pca=0)`. `Training` has the settings
    of the models. The words are not checked.
    """

    frame_length: int = 256
    """In samples at 16 kHz."""
    hop: int = 128
    preemphasis: float = 0.97
    n_filters: int = 24
    n_cepstra: int = 12
    """A frame holds these, their deltas and the delta of its log energy."""
    lifter: float = 22
    cms: bool = True
    """Subtract each recording's cepstral mean."""
    delta_width: int = 2
    """Frames on either side."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_setting(self, "frame_length", int, 32, 1024)
        check_setting(self, "hop", int, 16, 1024)
        check_setting(self, "preemphasis", float, 0, 1)
        check_setting(self, "n_filters", int, 2, 128)
        check_setting(self, "n_cepstra", int, 1, self.n_filters - 1)
        check_setting(self, "lifter", float, 0, 1000)
        check_setting(self, "cms", bool, 0, 1)
        check_setting(self, "delta_width", int, 1, 10)
        if self.pca > (size := 2 * self.n_cepstra + 1):
            raise SettingsError(f"pca must be at most the {size} features; got {self.pca}")
        self._filters(_BANDS[-1])

    @property
    def population_limit(self) -> int:
        return _POPULATION_LIMIT if self.pca and not self.pca_per_speaker else 0

    def default_background(self) -> Arrays:
        return {}

    def features(self, speech: Speech) -> Arrays:
        band = max(band for band in _BANDS if band <= speech.bandwidth)
        samples = speech.samples / np.abs(speech.samples).max()
        power = power_spectra(
            samples, length=self.frame_length, hop=self.hop, preemphasis=self.preemphasis
        )
        energies = log_energies(power, self._filters(band))
        statics = cepstra(energies, self.n_cepstra, lifter=self.lifter)
        if self.cms:
            statics = subtract_mean(statics)
        loudness = np.log(power.sum(axis=1, keepdims=True) + ENERGY_FLOOR)
        slopes = deltas(np.hstack([statics, loudness]), width=self.delta_width)
        frames = np.hstack([statics, slopes])
        # A path must visit every state, however short the word.
        frames = frames.repeat(-(-self.n_states // len(frames)), axis=0)
        return {"frames": frames, "band": np.array(band, np.int32)}

    def learn(self, background: Arrays, population: Sequence[Takes]) -> Arrays:
        if not (self.population_limit and population):
            return {}
        return population_axes([take["frames"] for takes in population for take in takes])

    def model(self, background: Arrays, learnt: Arrays) -> PaperModel:
        return PaperModel(self, learnt)

    def _filters(self, band: int) -> Frames:
        return filter_bank(self.n_filters, n_fft=fft_size(self.frame_length), rate=RATE, high=band)
