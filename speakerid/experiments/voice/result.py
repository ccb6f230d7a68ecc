"""The result of an evaluation, as it stands in result.json. Rates are shares from 0 to 1."""

from dataclasses import dataclass

from speakerid.experiments.voice.figures import Figures
from speakerid.experiments.voice.gmm_tables import BandAnalysis, TableRow
from speakerid.reporting.metrics import Estimate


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
class Result:
    sheet: str
    split: str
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
