"""A whole experiment: from a manifest and a spec to scores, a JSON result and a report."""

import importlib.metadata
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from hmmcore import instruction_set
from speakerid.errors import ManifestError
from speakerid.executor import Executor
from speakerid.experiments import figures
from speakerid.experiments.figures import Difference, Figures
from speakerid.experiments.protocol import Protocol
from speakerid.experiments.report import write_report
from speakerid.experiments.results import CLEAN, Result, SystemResult
from speakerid.experiments.runner import Run, Runner
from speakerid.experiments.spec import Spec, Variant
from speakerid.experiments.trials import NOBODY, Enrolled, Trials, new_bank
from speakerid.manifest import Row
from speakerid.progress import Progress, quietly
from speakerid.recipes import describe_recipe, make_recipe
from speakerid.scratch import scratch_folder
from speakerid.tables import write_table

MAX_SCORES = 200_000_000
"""Probes × speakers × runs. Audio streams through, but scores are held, at 13 bytes each."""

Comparison = Callable[[], Difference]


def run_experiment(
    rows: Sequence[Row],
    spec: Spec,
    out: Path,
    *,
    source: str,
    executor: Executor,
    progress: Progress = quietly,
    keep_bank: Path | None = None,
) -> Result:
    """Write report.html, result.json and a CSV of scores for each run into `out`.

    `source` says in the report where the rows came from. Banks are deleted afterwards, unless
    `keep_bank` names a place for the first system's.
    """
    started = time.perf_counter()
    systems = spec.grid()
    protocol = Protocol.from_rows(
        rows, enroll_sessions=spec.enroll_sessions, enroll_takes=spec.enroll_takes
    )
    _check_feasible(spec, protocol, progress)
    runner = Runner(protocol, executor, progress)
    runner.check_recordings()

    out.mkdir(parents=True, exist_ok=True)
    findings = _Findings(protocol)
    numbers = {system.label: number for number, system in enumerate(systems, 1)}
    with scratch_folder(out) as scratch:
        banks = runner.enrol(systems, spec.extras, scratch)
        for (label, run), trials in runner.probe(banks):
            findings.add((label, run), trials, out / f"scores-{numbers[label]:02d}-{run}.csv")
        if keep_bank:
            shutil.move(banks[systems[0].label, CLEAN].path, keep_bank)
    if "small-banks" in spec.extras:
        findings.figures |= runner.small_banks(systems, spec.draws)

    overall = list(_against_baseline(spec, findings.trials))
    differences = list(runner.run("Comparing", [*overall, *_run_by_run(spec, findings.trials)]))
    result = Result(
        version=importlib.metadata.version("speakerid"),
        source=source,
        spec=spec,
        split=protocol.split,
        speakers=len(protocol.enrolment),
        recordings=Counter(str(row.role) for row in (*protocol.enroll_rows, *protocol.probes)),
        systems=[findings.of_system(system, banks[system.label, CLEAN]) for system in systems],
        baseline_differences=differences[: len(overall)],
        differences=differences[len(overall) :],
        workers=executor.workers,
        instruction_set=instruction_set(),
        seconds=time.perf_counter() - started,
    )
    (out / "result.json").write_bytes(msgspec.json.format(msgspec.json.encode(result)) + b"\n")
    write_report(out / "report.html", result, findings.trials)
    return result


def _check_feasible(spec: Spec, protocol: Protocol, progress: Progress) -> None:
    """Refuse now what would otherwise fail after the systems before it have run."""
    systems = spec.grid()
    runs = len(systems) * len({CLEAN, *spec.extras} - {"small-banks"})
    if (scores := runs * len(protocol.probes) * len(protocol.enrolment)) > MAX_SCORES:
        raise ManifestError(
            f"this would make {scores:,} scores, over the limit of {MAX_SCORES:,}; "
            "use fewer probes, systems or extras"
        )
    for system in systems:
        new_bank(system, None, progress).close()


class _Findings:
    """Gathers what each run gave."""

    def __init__(self, protocol: Protocol) -> None:
        self._protocol = protocol
        self._files: dict[Run, str] = {}
        self.trials: dict[Run, Trials] = {}
        self.figures: dict[Run, Figures] = {}

    def add(self, run: Run, trials: Trials, score_file: Path) -> None:
        _write_scores(score_file, self._protocol, trials)
        self._files[run] = score_file.name
        self.trials[run] = trials
        self.figures[run] = figures.measure(trials)

    def of_system(self, system: Variant, bank: Enrolled) -> SystemResult:
        clean = self.trials[system.label, CLEAN]
        _, settings = describe_recipe(make_recipe(system.recipe, system.settings))
        return SystemResult(
            label=system.label,
            family=system.family,
            step=system.step,
            recipe=system.recipe,
            settings=settings,
            runs={run: x for (label, run), x in self.figures.items() if label == system.label},
            score_files={
                run: x for (label, run), x in self._files.items() if label == system.label
            },
            not_enrolled=bank.left_out,
            components=bank.components,
            confusions=figures.most_confused(clean, list(self._protocol.enrolment)),
            enrolment_seconds=bank.seconds,
            probe_seconds=float(np.median(clean.seconds)),
        )


def _against_baseline(spec: Spec, trials: Mapping[Run, Trials]) -> Iterator[Comparison]:
    def steps(family: str) -> list[Trials]:
        return [trials[system.label, CLEAN] for system in spec.grid() if system.family == family]

    baseline, *others = spec.systems
    for system in others:
        names, gain = (system.family, baseline.family), system.published.accuracy_gain
        published_error = None if gain is None else -gain / 100
        yield partial(figures.compare, steps(names[0]), steps(names[1]), names, published_error)


def _run_by_run(spec: Spec, trials: Mapping[Run, Trials]) -> Iterator[Comparison]:
    systems = spec.grid()
    steps = len(systems) // len(spec.systems)
    for index, system in enumerate(systems):
        clean, baseline = trials[system.label, CLEAN], systems[index % steps]
        if steps > 1 and system is not baseline:
            names = system.label, baseline.label
            yield partial(figures.compare, [clean], [trials[baseline.label, CLEAN]], names)
        for run in spec.extras:
            if (system.label, run) in trials:
                names = f"{system.label}, {run}", system.label
                yield partial(figures.compare, [trials[system.label, run]], [clean], names)


def _write_scores(path: Path, protocol: Protocol, trials: Trials) -> None:
    speakers = list(protocol.enrolment)
    with_phrases = [] if np.isnan(trials.phrases).all() else speakers
    every_phrase = trials.phrases[:, : len(with_phrases)]
    rows = (
        [
            str(row.path),
            row.speaker,
            row.role,
            "" if named == NOBODY else speakers[named],
            reason or "",
            *(score if score > -np.inf else "" for score in scores.round(6).tolist()),
            *(
                score if score > -np.inf else ""
                for score in phrases.astype(float).round(4).tolist()
            ),
        ]
        for row, named, reason, scores, phrases in zip(
            protocol.probes, trials.named, trials.reason, trials.scores, every_phrase, strict=True
        )
    )
    header = ["path", "speaker", "role", "named", "reason", *(f"score {s}" for s in speakers)]
    write_table(path, header + [f"phrase {speaker}" for speaker in with_phrases], rows)
