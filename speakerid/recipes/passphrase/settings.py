"""The settings that the pass-phrase and free-speech recipes share."""

from dataclasses import dataclass
from typing import ClassVar

from speakerid.recipes.settings import check_setting


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a bank learns from its population. The defaults are the measured ones."""

    checks_phrase: ClassVar[bool]
    piece_frames: ClassVar[int]
    """Longer takes are cut into pieces of at most this many frames."""
    least_general_weight: ClassVar[float]

    population_limit: int = 256
    """The most speakers to learn from. With 0, the background alone is used."""
    components: int = 64
    copies: int = 6
    """Degraded copies of each take."""
    rank: int = 256
    """Nuisance directions."""
    hub_weight: float = 0.2
    """How much is taken from the scores of a speaker who has many near voices."""
    pitch_weight: float = 0.2
    """The say of the typical pitch, beside 1 for the spectrum."""
    noisy_space: bool = True
    """Keep a second space for probes that are noisier than the enrolments."""

    def __post_init__(self) -> None:
        check_setting(self, "population_limit", int, 0, 2000)
        check_setting(self, "components", int, 1, 256)
        check_setting(self, "copies", int, 0, 32)
        check_setting(self, "rank", int, 0, 1000)
        check_setting(self, "hub_weight", float, 0, 1)
        check_setting(self, "pitch_weight", float, 0, 10)
        check_setting(self, "noisy_space", bool, 0, 1)

    def general_weight(self, speakers: int) -> float:
        """Return the background's say beside that of a population of this size, which has 1."""
        return max(1 - speakers / 56, self.least_general_weight)
