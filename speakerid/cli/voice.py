"""`speakerid voice`: measure sustained vowels, and train, use and evaluate their classifiers."""

import dataclasses
import math
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from speakerid.cli.output import (
    ERROR,
    NO_MATCH,
    json_option,
    print_error,
    print_json,
    progress,
    safe,
)
from speakerid.cli.workers import worker_options
from speakerid.errors import AudioError, ManifestError, SettingsError
from speakerid.voice.systems import SYSTEMS

if TYPE_CHECKING:
    from speakerid.experiments.metrics import Estimate
    from speakerid.voice import Measures, Verdict

_PATH = click.Path(path_type=Path)
_CAUTION = "This is a research tool, not a diagnosis."
_PREVALENCE = "Probabilities assume that each label is as common as in training."

_files = click.argument("files", metavar="FILE...", nargs=-1, required=True)
_seed = click.option(
    "--seed", type=click.IntRange(0, 2**31), default=0, show_default=True, help="Of every split."
)


@click.group()
def voice() -> None:
    """Measure and classify sustained /a/ vowels. This is a research tool, not a diagnosis.

    A SHEET is a CSV file with the columns path, label and subject, and optionally age and sex.
    """


@voice.command()
@_files
@json_option
def measure(files: tuple[str, ...], as_json: bool) -> None:
    """Print pitch, jitter, shimmer, harmonics-to-noise ratio and cepstral peak prominence."""
    from speakerid.voice import measures

    _answer_each(files, measures.measure, _describe_measures, as_json=as_json)


@voice.command()
@click.argument("sheet", type=_PATH)
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The model file."
)
@click.option("--system", type=click.Choice(list(SYSTEMS)), default="default", show_default=True)
@click.option(
    "--with",
    "inputs",
    type=click.Choice(["age", "sex"]),
    multiple=True,
    help="Use this column beside the audio. May be repeated.",
)
@_seed
@worker_options
@json_option
def train(
    sheet: Path,
    out: Path,
    system: str,
    inputs: tuple[str, ...],
    seed: int,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Train a classifier on every row of a label sheet."""
    from speakerid.executor import open_executor
    from speakerid.voice import VoiceClassifier, read_sheet, read_vowels
    from speakerid.voice.cases import number_classes, number_people
    from speakerid.voice.classifier import MODEL_FILE
    from speakerid.voice.vowel import FULL_BAND

    model = VoiceClassifier(system, inputs=sorted(set(inputs)), random_state=seed)
    model.check_settings()
    MODEL_FILE.check_destination(out)
    rows = read_sheet(sheet, facts=model.inputs)
    for name, values in (("age", rows.ages), ("sex", rows.sexes)):
        if name in inputs and values is None:
            raise ManifestError(f"{sheet}: it has no {name} column, or the column is empty")
    number_people(rows.subjects, *number_classes(rows.labels), least=2)
    with open_executor(jobs, scheduler) as executor, progress() as report:
        vowels = read_vowels(rows.paths, executor=executor, progress=report)
        report("Training", 0, 1)
        model.fit(vowels, rows.labels, rows.subjects, ages=rows.ages, sexes=rows.sexes)
    model.save(out)

    notes = {vowel.name: vowel.problem for vowel in vowels if vowel.problem}
    if model.band_ < FULL_BAND:
        narrowest = next(v for v in vowels if v.band == model.band_ and not v.problem)
        notes[narrowest.name] = f"its bandwidth limits the model to {model.band_} Hz"
    counts, people = dict(sorted(Counter(rows.labels).items())), len(set(rows.subjects))
    if as_json:
        trained = {"model": out, "system": system, "recordings": counts, "people": people}
        print_json(trained | {"band": model.band_, "notes": notes})
        return
    for name, note in notes.items():
        click.echo(safe(f"Used, but check {name}: {note}"), err=True)
    labels = ", ".join(f"{count} {label}" for label, count in counts.items())
    click.echo(safe(f"Saved {out}, trained on recordings of {people} people: {labels}"))


@voice.command()
@click.argument("model", type=_PATH)
@_files
@click.option("--age", type=float, help="In years, for a model trained with age. For every FILE.")
@click.option("--sex", help="f or m, for a model trained with sex. For every FILE.")
@click.option(
    "--alpha",
    type=click.FloatRange(0.5, 1),
    help="The share of a CNN model's five networks that must agree.  [default: 0.5]",
)
@json_option
def classify(
    model: Path,
    files: tuple[str, ...],
    age: float | None,
    sex: str | None,
    alpha: float | None,
    as_json: bool,
) -> None:
    """Give each recording a label and a probability, or say why it gets none.

    The exit status is 1 if any recording gets no label.
    """
    from speakerid.voice import VoiceClassifier

    classifier = VoiceClassifier.load(model)
    for name, value in (("age", age), ("sex", sex)):
        if (value is None) == (name in classifier.inputs):
            remedy = f"with {name}; give" if value is None else f"without {name}; leave out"
            raise SettingsError(f"this model was trained {remedy} --{name}")
    if alpha is not None:
        if classifier.system != "cnn":
            raise SettingsError("only a CNN model votes; leave out --alpha")
        classifier.alpha = alpha
    if not as_json:
        click.echo(f"{_CAUTION} {_PREVALENCE}", err=True)
    verdicts = _answer_each(
        files,
        lambda file: classifier.classify(file, age=age, sex=sex),
        _describe_verdict,
        as_json=as_json,
    )
    if any(verdict.reason for verdict in verdicts):
        sys.exit(NO_MATCH)


@voice.command()
@click.argument("sheet", type=_PATH)
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for report.html, result.json and scores.csv.",
)
@click.option(
    "--system",
    "systems",
    type=click.Choice([*SYSTEMS, "all"]),
    multiple=True,
    help="May be repeated.  [default: all but cnn]",
)
@click.option(
    "--split",
    type=click.Choice(["folds", "70/30", "6:2:2"]),
    default="folds",
    show_default=True,
    help="Five folds, or one of the papers' splits. All are by person.",
)
@click.option("--repeats", type=click.IntRange(1, 100), default=3, show_default=True)
@click.option(
    "--positive",
    metavar="LABEL",
    multiple=True,
    help="A label that counts as disease. May be repeated.  "
    "[default: all but one such as normal or non-cancer; failing that, the last in sorted order]",
)
@click.option("--gmm-tables", is_flag=True, help="Add the GMM paper's three tables of EERs.")
@_seed
@worker_options
@json_option
def evaluate(
    sheet: Path,
    out: Path,
    systems: Sequence[str],
    split: str,
    repeats: int,
    positive: tuple[str, ...],
    gmm_tables: bool,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Compare classifiers on people whom they have not heard, and write a report."""
    from speakerid.executor import open_executor
    from speakerid.experiments.voice import evaluation

    if not systems or "all" in systems:
        systems = [name for name in SYSTEMS if systems or name != "cnn"]
    with open_executor(jobs, scheduler) as executor, progress() as report:
        result = evaluation.evaluate(
            sheet,
            out,
            systems=systems,
            split=split,
            repeats=repeats,
            seed=seed,
            positive=positive,
            tables=gmm_tables,
            executor=executor,
            progress=report,
        )
    if as_json:
        print_json(result)
        return
    click.echo(f"{'System':<40}{'EER, %':<21}{'AUC':<21}Age-matched AUC")
    for each in result.systems:
        eer, auc = _interval(each.eer, scale=100, digits=1), _interval(each.auc)
        click.echo(f"{each.title:<40}{eer:<21}{auc:<21}{_interval(each.age_matched_auc)}")
    disease = ", ".join(each.label for each in result.classes if each.positive)
    click.echo(safe(f"Counted as disease: {disease}. {_CAUTION}"))
    click.echo(safe(f"Report: {out / 'report.html'}"))


def _answer_each(
    files: Sequence[str],
    answer: Callable[[str], Any],
    describe: Callable[[Any], str],
    *,
    as_json: bool,
) -> list[Any]:
    """Print each file's answer as it comes. A file that cannot be read does not stop the rest."""
    answers = []
    for file in files:
        try:
            answers.append(answer(file))
        except AudioError as error:
            print_error(error)
            if as_json:
                print_json({"file": file, "error": str(error)})
            continue
        if as_json:
            print_json({"file": file} | dataclasses.asdict(answers[-1]))
        else:
            click.echo(f"{safe(file)}: {describe(answers[-1])}")
    if len(answers) < len(files):
        sys.exit(ERROR)
    return answers


def _describe_verdict(verdict: "Verdict") -> str:
    if verdict.probability is None:
        return f"no label ({verdict.reason})"
    likeliest, highest = max(verdict.probabilities.items(), key=lambda item: item[1])
    if highest > verdict.probability:
        return safe(
            f"leans to {verdict.label} (probability {verdict.probability:.2f}), "
            f"but {likeliest} is likelier ({highest:.2f})"
        )
    return f"{safe(verdict.label)} (probability {min(verdict.probability, 0.99):.2f})"


def _describe_measures(found: "Measures") -> str:
    def shown(value: float, unit: str, digits: int = 2) -> str:
        return "–" if math.isnan(value) else f"{value:z.{digits}f}{unit}"

    return (
        f"{found.seconds:.2f} s, {found.voiced_percent:.0f}% voiced"
        + (f" ({found.problem}: these figures may mislead)" if found.problem else "")
        + f"\n  Pitch    {shown(found.pitch_hz, ' Hz', 1)}"
        f" (SD {shown(found.pitch_sd_semitones, ' semitones')})"
        f"\n  Jitter   {shown(found.jitter_percent, '%')}"
        f" (RAP {shown(found.rap_percent, '%')}, PPQ5 {shown(found.ppq5_percent, '%')})"
        f"\n  Shimmer  {shown(found.shimmer_percent, '%')} (APQ3 {shown(found.apq3_percent, '%')},"
        f" APQ5 {shown(found.apq5_percent, '%')}, APQ11 {shown(found.apq11_percent, '%')})"
        f"\n  HNR      {shown(found.hnr_db, ' dB', 1)}"
        f"\n  CPPS     {shown(found.cpps_db, ' dB', 1)}"
    )


def _interval(estimate: "Estimate | None", *, scale: int = 1, digits: int = 2) -> str:
    if estimate is None:
        return "–"
    value, low, high = (f"{scale * x:.{digits}f}" for x in dataclasses.astuple(estimate))
    return f"{value} ({low} to {high})"
