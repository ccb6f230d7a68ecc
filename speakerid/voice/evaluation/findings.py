"""From trials to what an evaluation leaves in its folder: scores, the result and the report."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from speakerid.errors import SettingsError
from speakerid.executor import Executor
from speakerid.progress import Progress
from speakerid.tables import write_table
from speakerid.voice.evaluation.figures import Figures, summarise
from speakerid.voice.evaluation.report import write_report
from speakerid.voice.evaluation.result import ClassCount, Result
from speakerid.voice.evaluation.study import Study
from speakerid.voice.evaluation.trials import Trials
from speakerid.voice.sheet import Sheet

_SCORES, _RESULT, _REPORT = _FILES = ("scores.csv", "result.json", "report.html")


def prepare_folder(out: Path, sheet_path: Path) -> None:
    if sheet_path.resolve() in [(out / name).resolve() for name in _FILES]:
        raise SettingsError(f"{sheet_path} would be overwritten; choose another folder")
    out.mkdir(parents=True, exist_ok=True)


def rank(study: Study, trials: Trials, executor: Executor, progress: Progress) -> list[Figures]:
    """Each entrant's figures, the highest AUC first."""
    figures = []
    for summary in executor.map(partial(summarise, study), trials.items()):
        figures.append(summary)
        progress("Finding intervals", len(figures), len(trials))
    return sorted(figures, key=lambda each: -each.auc.value if each.auc else 0)


def count_classes(study: Study) -> list[ClassCount]:
    return [_count(study, target) for target in range(len(study.classes))]


def tally(notes: Iterable[str | None]) -> dict[str, int]:
    return dict(Counter(filter(None, notes)).most_common())


def write_findings(out: Path, result: Result, sheet: Sheet, study: Study, trials: Trials) -> None:
    _write_scores(out / _SCORES, sheet, study, trials)
    (out / _RESULT).write_text(json.dumps(asdict(result), indent=1), encoding="utf-8")
    write_report(out / _REPORT, result, study, trials)


def _count(study: Study, target: int) -> ClassCount:
    rows = study.targets == target
    ages = study.ages[rows & ~np.isnan(study.ages)]
    return ClassCount(
        label=study.classes[target],
        positive=bool(study.positive[target]),
        recordings=int(rows.sum()),
        people=len(np.unique(study.people[rows])),
        median_age=float(np.median(ages)) if len(ages) else None,
        women=int((study.sexes[rows] == "f").sum()),
        men=int((study.sexes[rows] == "m").sum()),
    )


def _write_scores(path: Path, sheet: Sheet, study: Study, trials: Trials) -> None:
    header = ["system", "repeat", "path", "subject", "label", "predicted", "score", "probability"]
    header.append("fold")  # Scores compare only within one.
    rows = (
        [
            entrant.name,
            repeat,
            str(sheet.paths[row]),
            sheet.subjects[row],
            sheet.labels[row],
            study.classes[trial.predicted[place]],
            round(float(trial.scores[place]), 6),
            round(float(trial.probabilities[place, study.positive].sum()), 6),
            int(trial.folds[place]),
        ]
        for entrant, repeats in trials.items()
        for repeat, trial in enumerate(repeats)
        for row, place in sorted(zip(trial.rows, range(len(trial.rows)), strict=True))
    )
    write_table(path, header, rows)
