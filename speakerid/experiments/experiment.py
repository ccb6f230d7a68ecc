"""A whole experiment: from a manifest and a spec to scores, a JSON result and a report."""

import dataclasses
import importlib.metadata
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np

from speakerid.bank.changes import Progress
from speakerid.executor import Executor
from speakerid.experiments import figures
from speakerid.experiments.figures import Difference
from speakerid.experiments.protocol import Protocol
from speakerid.experiments.report import write_report
from speakerid.experiments.results import CLEAN, Result, SystemResult
from speakerid.experiments.runner import Run, Runner
from speakerid.experiments.spec import Spec
from speakerid.experiments.trials import NOBODY, Trials, new_bank, quietly
from speakerid.manifest import Row
from speakerid.recipes import describe_recipe, make_recipe
from speakerid.tables import write_table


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
    for system in systems:
        # A wrong setting or background should not wait for the systems before it.
        new_bank(system, None).close()
    protocol = Protocol.from_rows(
        rows, enroll_sessions=spec.enroll_sessions, enroll_takes=spec.enroll_takes
    )
    runner = Runner(protocol, executor, progress)
    runner.check_recordings()

    out.mkdir(parents=True, exist_ok=True)
    numbers = {system.label: number for number, system in enumerate(systems, 1)}
    answers, measured, files = {}, {}, {}
    with tempfile.TemporaryDirectory(prefix="banks-", dir=out.absolute()) as scratch:
        banks = runner.enrol(systems, spec.extras, Path(scratch))
        for run, trials in runner.probe(banks):
            answers[run], measured[run] = trials, figures.measure(trials)
            files[run] = f"scores-{numbers[run[0]]:02d}-{run[1]}.csv"
            _write_scores(out / files[run], protocol, trials)
        if keep_bank:
            shutil.move(banks[systems[0].label, CLEAN].path, keep_bank)
    if "small-banks" in spec.extras:
        measured |= runner.small_banks(systems, spec.draws)

    progress("Writing the report", 0, 1)
    result = Result(
        version=importlib.metadata.version("speakerid"),
        source=source,
        spec=spec,
        split=protocol.split,
        speakers=len(protocol.enrolment),
        recordings={
            "enroll": sum(map(len, protocol.enrolment.values())),
            **Counter(str(row.role) for row in protocol.probes),
        },
        systems=[
            SystemResult(
                label=system.label,
                family=system.family,
                step=system.step,
                recipe=system.recipe,
                settings=describe_recipe(make_recipe(system.recipe, system.settings))[1],
                runs={run: x for (label, run), x in measured.items() if label == system.label},
                score_files={run: x for (label, run), x in files.items() if label == system.label},
                not_enrolled=bank.left_out,
                components=bank.components,
                confusions=figures.most_confused(clean, list(protocol.enrolment)),
                enrolment_seconds=bank.seconds,
                probe_seconds=float(np.median(clean.seconds)),
            )
            for system in systems
            for bank, clean in [(banks[system.label, CLEAN], answers[system.label, CLEAN])]
        ],
        baseline_differences=list(_against_baseline(spec, answers)),
        differences=list(_run_by_run(spec, answers)),
        workers=executor.workers,
        seconds=time.perf_counter() - started,
    )
    (out / "result.json").write_bytes(msgspec.json.format(msgspec.json.encode(result)) + b"\n")
    write_report(out / "report.html", result, answers)
    return result


def _against_baseline(spec: Spec, answers: Mapping[Run, Trials]) -> Iterator[Difference]:
    def steps(name: str) -> list[Trials]:
        return [answers[system.label, CLEAN] for system in spec.grid() if system.family == name]

    baseline, *others = spec.systems
    for system in others:
        names = system.family, baseline.family
        difference = figures.compare(steps(system.family), steps(baseline.family), names)
        gain = system.published.accuracy_gain
        yield dataclasses.replace(difference, published_error=None if gain is None else -gain / 100)


def _run_by_run(spec: Spec, answers: Mapping[Run, Trials]) -> Iterator[Difference]:
    systems = spec.grid()
    steps = len(systems) // len(spec.systems)
    for index, system in enumerate(systems):
        clean, baseline = answers[system.label, CLEAN], systems[index % steps]
        if steps > 1 and system is not baseline:
            names = system.label, baseline.label
            yield figures.compare([clean], [answers[baseline.label, CLEAN]], names)
        for run in spec.extras:
            if (system.label, run) in answers:
                names = f"{system.label}, {run}", system.label
                yield figures.compare([answers[system.label, run]], [clean], names)


def _write_scores(path: Path, protocol: Protocol, trials: Trials) -> None:
    speakers = list(protocol.enrolment)
    rows = (
        [
            str(row.path),
            row.speaker,
            row.role,
            "" if named == NOBODY else speakers[named],
            reason or "",
            *(score if score > -np.inf else "" for score in scores.round(6).tolist()),
        ]
        for row, named, reason, scores in zip(
            protocol.probes, trials.named, trials.reason, trials.scores, strict=True
        )
    )
    header = ["path", "speaker", "role", "named", "reason", *(f"score {s}" for s in speakers)]
    write_table(path, header, rows)
