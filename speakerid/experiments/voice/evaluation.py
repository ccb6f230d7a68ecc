"""Evaluate systems on a label sheet, and write the scores, the result and the report."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from speakerid.errors import ModelError, SettingsError
from speakerid.executor import Executor
from speakerid.experiments.voice.figures import auc, estimate, matched_pairs, summarise
from speakerid.experiments.voice.gmm_tables import analyse_bands, gmm_tables
from speakerid.experiments.voice.report import write_report
from speakerid.experiments.voice.result import ClassCount, CurvePoint, Result
from speakerid.experiments.voice.study import Split, Study
from speakerid.experiments.voice.trials import (
    Entrant,
    Trial,
    entrants_for,
    pool,
    run_trials,
    training_rows,
)
from speakerid.progress import Progress, quietly
from speakerid.tables import write_table
from speakerid.voice.batch import read_vowels
from speakerid.voice.cases import Cases, number_people
from speakerid.voice.classifier import refuse_silence
from speakerid.voice.sheet import Sheet, read_sheet
from speakerid.voice.systems import find_system
from speakerid.voice.vowel import Vowel, shared_band, within_band

Trials = dict[Entrant, list[Trial]]
"""One trial for each repeat."""


def evaluate(
    sheet_path: Path,
    out: Path,
    *,
    systems: Sequence[str] = ("default",),
    split: str = "folds",
    repeats: int = 3,
    seed: int = 0,
    positive: Sequence[str] = (),
    tables: bool = False,
    executor: Executor | None = None,
    progress: Progress = quietly,
) -> Result:
    """Write scores.csv, result.json and report.html to the folder `out`.

    The first of `systems` also gets a learning curve. `tables` adds the GMM paper's 65 settings.
    """
    for system in systems:
        find_system(system)
    sheet = read_sheet(sheet_path)
    study = Study.of(sheet, positive=positive)
    splits = study.splits(split, repeats=repeats, seed=seed)
    if sheet_path.resolve() == (out / "scores.csv").resolve():
        raise SettingsError(f"{sheet_path} would be overwritten; choose another folder")
    out.mkdir(parents=True, exist_ok=True)
    executor = executor or Executor()
    vowels = read_vowels(sheet.paths, executor=executor, progress=progress)
    refuse_silence(vowels)
    band = shared_band(vowels)
    cases = Cases([within_band(vowel, band) for vowel in vowels], band, np.empty((len(vowels), 0)))

    entrants = entrants_for(systems, study)
    smaller = _smaller_entrants(study, splits, systems[0])
    trials = _run(study, vowels, splits, entrants, smaller, executor, progress)
    ranked = {entrant: trials[entrant] for entrant in entrants}
    figures = []
    for summary in executor.map(partial(summarise, study), ranked.items()):
        figures.append(summary)
        progress("Finding intervals", len(figures), len(entrants))

    result = Result(
        sheet=sheet_path.name,
        split=split,
        repeats=repeats,
        seed=seed,
        people=int(study.people.max()) + 1,
        classes=[_count(study, target) for target in range(len(study.classes))],
        band=band,
        problems=dict(Counter(vowel.problem for vowel in vowels if vowel.problem)),
        matched_pairs=len(matched_pairs(study, trials[entrants[0]][0].rows)[0]),
        systems=sorted(figures, key=lambda each: -each.auc.value if each.auc else 0),
        learning_curve=[_point(study, splits, e, trials[e]) for e in (*smaller, entrants[0])],
        bands=analyse_bands(study, cases),
        gmm_tables=gmm_tables(study, cases, splits, executor=executor, progress=progress)
        if tables
        else [],
    )
    _write_scores(out / "scores.csv", sheet, study, ranked)
    (out / "result.json").write_text(json.dumps(asdict(result), indent=1), encoding="utf-8")
    write_report(out / "report.html", result, study, ranked)
    return result


def _smaller_entrants(study: Study, splits: list[Split], system: str) -> list[Entrant]:
    """The system on those quarters of the training sets that still hold enough of each class."""
    if system == "cnn":  # Its curves are those of its epochs, at no extra cost.
        return []
    entrants = []
    for quarters in (1, 2, 3):
        try:
            for split in splits:
                rows = training_rows(study, split, quarters)
                classes = np.array(study.classes)
                number_people(study.people[rows], classes, study.targets[rows], least=6)
        except ModelError:
            continue
        entrants.append(Entrant(system, quarters=quarters))
    return entrants


def _run(
    study: Study,
    vowels: list[Vowel],
    splits: list[Split],
    entrants: list[Entrant],
    first_repeat_only: list[Entrant],
    executor: Executor,
    progress: Progress,
) -> Trials:
    # A task is a whole split, since each one carries all the vowels to its worker.
    tasks = [(split, entrants + ([] if split.repeat else first_repeat_only)) for split in splits]
    folds: dict[Entrant, dict[int, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    progress("Training and testing", 0, len(tasks))
    results = executor.map(partial(run_trials, study, vowels), tasks)
    for done, (split, result) in enumerate(zip(splits, results, strict=True), 1):
        for entrant, trial in result.items():
            folds[entrant][split.repeat].append(trial)
        progress("Training and testing", done, len(tasks))
    return {entrant: list(map(pool, repeats.values())) for entrant, repeats in folds.items()}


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


def _point(study: Study, splits: list[Split], entrant: Entrant, trials: list[Trial]) -> CurvePoint:
    people = len(np.unique(study.people[training_rows(study, splits[0], entrant.quarters)]))
    return CurvePoint(entrant.name, people, estimate(study, trials[:1], auc))


def _write_scores(path: Path, sheet: Sheet, study: Study, trials: Trials) -> None:
    header = ["system", "repeat", "path", "subject", "label", "predicted", "score", "probability"]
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
        ]
        for entrant, repeats in trials.items()
        for repeat, trial in enumerate(repeats)
        for row, place in sorted(zip(trial.rows, range(len(trial.rows)), strict=True))
    )
    write_table(path, header, rows)
