"""Evaluate systems on a label sheet, and write the scores, the result and the report."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from speakerid.errors import ModelError
from speakerid.executor import Executor
from speakerid.progress import Progress, quietly
from speakerid.voice.batch import analyse_vowels, read_vowels, refuse_silence
from speakerid.voice.cases import Cases, number_people
from speakerid.voice.evaluation.figures import auc, estimate, matched_pairs
from speakerid.voice.evaluation.findings import (
    count_classes,
    prepare_folder,
    rank,
    tally,
    write_findings,
)
from speakerid.voice.evaluation.gmm_tables import analyse_bands, gmm_tables
from speakerid.voice.evaluation.result import CurvePoint, Result
from speakerid.voice.evaluation.study import Split, Study
from speakerid.voice.evaluation.trials import (
    Entrant,
    Trial,
    Trials,
    entrants_for,
    pool,
    run_trials,
    training_rows,
)
from speakerid.voice.sheet import AsRecording, read_sheet
from speakerid.voice.surroundings import SIMULATED, Surroundings
from speakerid.voice.systems import find_system
from speakerid.voice.vowel import shared_band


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
    surroundings: Surroundings = SIMULATED,
    as_recording: AsRecording = Path,
    executor: Executor | None = None,
    progress: Progress = quietly,
) -> Result:
    """Write scores.csv, result.json and report.html to the folder `out`.

    The first of `systems` also gets a learning curve. `tables` adds the GMM paper's 65 settings.
    """
    hear_copies = [find_system(system).hears_copies for system in systems]
    sheet = read_sheet(sheet_path, as_recording=as_recording)
    study = Study.of(sheet, positive=positive)
    splits = study.splits(split, repeats=repeats, seed=seed)
    prepare_folder(out, sheet_path)
    executor = executor or Executor()
    vowels = read_vowels(map(as_recording, sheet.paths), executor=executor, progress=progress)
    refuse_silence(vowels)
    band, copies = shared_band(vowels), surroundings if any(hear_copies) else None
    vowels = analyse_vowels(vowels, [band], copies=copies, executor=executor, progress=progress)
    cases = Cases.within(band, vowels, np.empty((len(vowels), 0)))

    entrants = entrants_for(systems, study)
    smaller = _smaller_entrants(study, splits, systems[0])
    run = partial(run_trials, study, cases, surroundings)
    trials = _run(run, splits, entrants, smaller, executor, progress)
    ranked = {entrant: trials[entrant] for entrant in entrants}
    first = ranked[entrants[0]][0]
    result = Result(
        sheet=sheet_path.name,
        model=None,
        split=split,
        repeats=repeats,
        seed=seed,
        people=int(study.people.max()) + 1,
        classes=count_classes(study),
        band=band,
        problems=tally(vowel.problem for vowel in vowels),
        matched_pairs=len(matched_pairs(study, first)[0]),
        systems=rank(study, ranked, executor, progress),
        learning_curve=[_point(study, splits, e, trials[e]) for e in (*smaller, entrants[0])],
        bands=analyse_bands(study, cases),
        gmm_tables=gmm_tables(study, cases, splits, executor=executor, progress=progress)
        if tables
        else [],
    )
    write_findings(out, result, sheet, study, ranked)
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
    run: Callable[[tuple[Split, list[Entrant]]], dict[Entrant, Trial]],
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
    results = executor.map(run, tasks)
    for done, (split, result) in enumerate(zip(splits, results, strict=True), 1):
        for entrant, trial in result.items():
            folds[entrant][split.repeat].append(trial)
        progress("Training and testing", done, len(tasks))
    return {entrant: list(map(pool, repeats.values())) for entrant, repeats in folds.items()}


def _point(study: Study, splits: list[Split], entrant: Entrant, trials: list[Trial]) -> CurvePoint:
    people = len(np.unique(study.people[training_rows(study, splits[0], entrant.quarters)]))
    return CurvePoint(entrant.name, people, estimate(study, trials[:1], auc))
