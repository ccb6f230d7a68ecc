"""Runs a spec's systems on a protocol, in stages that each spread over the workers."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain, islice, pairwise
from pathlib import Path
from typing import TypeVar

from speakerid.errors import AudioError
from speakerid.executor import Executor
from speakerid.experiments import trials
from speakerid.experiments.figures import Figures, measure_small_banks
from speakerid.experiments.protocol import Protocol
from speakerid.experiments.results import CLEAN
from speakerid.experiments.spec import Extra, Variant
from speakerid.experiments.trials import Enrolled, Trials
from speakerid.manifest import check_no_overlap
from speakerid.progress import Progress

Result = TypeVar("Result")
Run = tuple[str, str]
"""A system's label, and "clean", "degraded" or "one-by-one"."""

SMALL_BANK_SIZES = (1, 5)
FILES_PER_TASK = 128


@dataclass(frozen=True)
class Runner:
    """One protocol, and the workers to run it on."""

    protocol: Protocol
    executor: Executor
    progress: Progress

    def check_recordings(self) -> None:
        """Refuse, before any long work, recordings that workers cannot read or that leak."""
        enrolment = self.protocol.enroll_rows
        paths = [row.path for row in (*enrolment, *self.protocol.probes)]
        parts = _parts(len(paths))
        tasks = [partial(trials.fingerprints, paths[part]) for part in parts]
        found = list(chain.from_iterable(self.run("Checking recordings", tasks, _sizes(parts))))
        if problems := [f"\n  {error}" for error in found if isinstance(error, AudioError)]:
            raise AudioError("some recordings cannot be read:" + "".join(problems))
        check_no_overlap(enrolment, self.protocol.probes, dict(zip(paths, found, strict=True)))

    def enrol(
        self, systems: Sequence[Variant], extras: Sequence[Extra], folder: Path
    ) -> dict[Run, Enrolled]:
        """Make the bank of every run in `folder`. Degraded probes meet the clean run's bank."""
        make = partial(trials.enrol, takes=self.protocol.takes, folder=folder)
        tasks = {
            (system.label, run): partial(make, system, one_by_one=run != CLEAN)
            for system in systems
            for run in [CLEAN, *({"one-by-one"} & {*extras})]
        }
        if len(tasks) == 1:
            # There is nothing to do beside it, and here it can tell how far it has come.
            banks = {run: task(progress=self.progress) for run, task in tasks.items()}
        else:
            banks = dict(zip(tasks, self.run("Enrolling banks", list(tasks.values())), strict=True))
        if "degraded" in extras:
            banks |= {(system.label, "degraded"): banks[system.label, CLEAN] for system in systems}
        return banks

    def probe(self, banks: dict[Run, Enrolled]) -> Iterator[tuple[Run, Trials]]:
        """Try every probe against each bank, yielding each run as it ends."""
        speakers, probes = list(self.protocol.enrolment), self.protocol.probes
        parts, seeds = _parts(len(probes)), range(len(probes))
        tasks = [
            partial(
                trials.probe,
                bank.path,
                speakers,
                probes[part],
                embedder=bank.embedder,
                seeds=seeds[part] if run == "degraded" else None,
            )
            for (_, run), bank in banks.items()
            for part in parts
        ]
        answers = self.run("Scoring probes", tasks, _sizes(parts) * len(banks))
        for run in banks:
            yield run, Trials.join(islice(answers, len(parts)))

    def small_banks(self, systems: Sequence[Variant], draws: int) -> dict[Run, Figures]:
        """Measure each system in the same random banks of each small size."""
        figures = {}
        for size in SMALL_BANK_SIZES:
            if banks := list(self.protocol.small_banks(size, draws)):
                tasks = [
                    partial(trials.enrol_and_probe, s, bank) for s in systems for bank in banks
                ]
                answers = self.run(f"Trying banks of {size}", tasks)
                for system in systems:
                    own = list(islice(answers, len(banks)))
                    figures[system.label, f"bank of {size}"] = measure_small_banks(own)
        return figures

    def run(
        self, stage: str, tasks: Sequence[Callable[[], Result]], sizes: Sequence[int] = ()
    ) -> Iterator[Result]:
        """Yield the tasks' results in order. Progress counts their sizes, or else the tasks."""
        reached = list(accumulate(sizes or [1] * len(tasks)))
        if tasks:
            self.progress(stage, 0, reached[-1])
        for done, result in zip(reached, self.executor.map(operator.call, tasks), strict=True):
            self.progress(stage, done, reached[-1])
            yield result


def _parts(count: int) -> list[slice]:
    return [slice(*ends) for ends in pairwise([*range(0, count, FILES_PER_TASK), count])]


def _sizes(parts: Sequence[slice]) -> list[int]:
    return [part.stop - part.start for part in parts]
