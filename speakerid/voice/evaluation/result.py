"""The result of an evaluation, as it stands in result.json. Rates are shares from 0 to 1."""

from dataclasses import dataclass

from speakerid.reporting.metrics import Estimate
from speakerid.voice.evaluation.figures import Figures
from speakerid.voice.evaluation.gmm_tables import BandAnalysis, TableRow


@dataclass(frozen=True)
class ClassCount:
    label: str
    positive: bool
    recordings: int
    people: int
    median_age: float | None
    women: int
    """Recordings, as is `men`."""
    men: int


@dataclass(frozen=True)
class CurvePoint:
    system: str
    people: int
    """In the first split's training set."""
    auc: Estimate | None
    """In the first repeat."""


@dataclass(frozen=True)
class SavedModel:
    name: str
    system: str
    """The name of its entry among the systems."""
    priors: dict[str, float]
    """How common its probabilities take each label to be."""
    bands: dict[str, int]
    """How many recordings it judged in each band, by the Hz at the band's top."""
    doubts: dict[str, int]
    """How many it found unlike its own, by reason."""


@dataclass(frozen=True)
class Result:
    sheet: str
    model: SavedModel | None
    """The one that was scored, or None if every system was trained on parts of the sheet."""
    split: str
    """With a saved model, only the rows with no audio are split."""
    repeats: int
    seed: int
    people: int
    classes: list[ClassCount]
    band: int
    """The Hz up to which every recording reaches."""
    problems: dict[str, int]
    """How many recordings `classify` would refuse, by reason. They are scored all the same."""
    matched_pairs: int
    """Behind the age-matched AUC of the first repeat."""
    systems: list[Figures]
    """The highest AUC first."""
    learning_curve: list[CurvePoint]
    bands: BandAnalysis
    gmm_tables: list[TableRow]
