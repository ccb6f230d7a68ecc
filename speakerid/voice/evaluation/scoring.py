"""Score a saved model on a label sheet: does it hold for these people and this equipment?"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from speakerid.executor import Executor
from speakerid.progress import Progress, quietly
from speakerid.voice.batch import analyse_vowels, read_vowels
from speakerid.voice.cases import Cases, match_classes
from speakerid.voice.classifier import VoiceClassifier
from speakerid.voice.evaluation.figures import matched_pairs
from speakerid.voice.evaluation.findings import (
    count_classes,
    prepare_folder,
    rank,
    tally,
    write_findings,
)
from speakerid.voice.evaluation.gmm_tables import analyse_bands
from speakerid.voice.evaluation.result import Result, SavedModel
from speakerid.voice.evaluation.study import Study
from speakerid.voice.evaluation.trials import Entrant, Trial, baselines, pool, without_audio
from speakerid.voice.sheet import AsRecording, read_sheet


def score(
    model: VoiceClassifier,
    sheet_path: Path,
    out: Path,
    *,
    name: str = "model",
    positive: Sequence[str] = (),
    as_recording: AsRecording = Path,
    executor: Executor | None = None,
    progress: Progress = quietly,
) -> Result:
    """Write the files of `evaluate` to the folder `out`. The sheet's people must be new to it."""
    sheet = read_sheet(sheet_path, needed=model.inputs, as_recording=as_recording)
    priors = model.priors()
    match_classes(sheet.labels, model.classes_)
    study = Study.of(sheet, positive=positive)
    study = study.in_order(list(map(str, model.classes_.tolist())))
    prepare_folder(out, sheet_path)
    executor = executor or Executor()
    vowels = read_vowels(map(as_recording, sheet.paths), executor=executor, progress=progress)
    vowels = analyse_vowels(
        vowels, list(model.bands_), widest_only=True, executor=executor, progress=progress
    )
    found = model.judge(vowels, ages=study.ages, sexes=study.sexes)
    trial = Trial.of(study, np.arange(len(vowels)), found, priors)

    saved = Entrant(model.system, tuple(model.inputs))
    trials = {saved: [trial]}
    for entrant in baselines(study):
        splits = study.splits("folds", repeats=1, seed=0)
        trials[entrant] = [pool([without_audio(study, split, entrant) for split in splits])]
    band = int(found.bands.min())
    result = Result(
        sheet=sheet_path.name,
        model=SavedModel(
            name,
            saved.name,
            dict(zip(study.classes, priors.tolist(), strict=True)),
            tally(map(str, found.bands)),
            tally(found.doubts),
        ),
        split="folds",
        repeats=1,
        seed=0,
        people=int(study.people.max()) + 1,
        classes=count_classes(study),
        band=band,
        problems=tally(map(model.refusal, vowels)),
        matched_pairs=len(matched_pairs(study, trial)[0]),
        systems=rank(study, trials, executor, progress),
        learning_curve=[],
        bands=analyse_bands(study, Cases.within(band, vowels, np.empty((len(vowels), 0)))),
        gmm_tables=[],
    )
    write_findings(out, result, sheet, study, trials)
    return result
