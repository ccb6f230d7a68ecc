"""What an experiment found, as it is written to result.json."""

from dataclasses import dataclass, fields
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
    instruction_set: str
    """Of hmmcore's kernels, on the machine that ran the command."""
    seconds: float

    def measured(self) -> set[str]:
        """Name the figures worth showing: those that some run has, and that repeat no other."""
        runs = [run for system in self.systems for run in system.runs.values()]
        names = {x.name for x in fields(Figures) if any(getattr(run, x.name) for run in runs)}
        if "unscored_tests" in names:
            return names
        return names - {"scored_identification_error", "scored_eer"}
