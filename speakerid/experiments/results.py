"""What an experiment found, as it is written to result.json."""

from dataclasses import dataclass
from typing import Any

from speakerid.experiments.figures import Confusion, Difference, Figures
from speakerid.experiments.spec import Spec

CLEAN = "clean"
"""The run that every system has: everyone enrolled at once, and the probes as recorded."""


@dataclass(frozen=True)
class SystemResult:
    """One system at one step of the sweep."""

    label: str
    family: str
    step: int | float | str | None
    recipe: str
    settings: dict[str, Any]
    """All of them, defaults included."""
    runs: dict[str, Figures]
    """By run: "clean", and any of "degraded", "one-by-one", "bank of 1" and "bank of 5"."""
    score_files: dict[str, str]
    not_enrolled: list[str]
    components: list[float]
    confusions: list[Confusion]
    enrolment_seconds: float
    probe_seconds: float
    """The median time from a file to the scores of all speakers."""


@dataclass(frozen=True)
class Result:
    """A whole experiment."""

    version: str
    source: str
    spec: Spec
    split: str
    speakers: int
    recordings: dict[str, int]
    """How many have each role."""
    systems: list[SystemResult]
    baseline_differences: list[Difference]
    """Each system against the first, averaged over the sweep."""
    differences: list[Difference]
    """The same at each step of a sweep, and each extra run against its clean one."""
    workers: int
    seconds: float
