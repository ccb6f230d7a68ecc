"""`voice train` and `voice evaluate`: the commands that read a label sheet."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from speakerid.cli.arguments import ANY_PATH
from speakerid.cli.output import json_option, print_json, progress, safe
from speakerid.cli.voice.caution import CAUTION
from speakerid.cli.workers import worker_options
from speakerid.errors import ManifestError
from speakerid.voice.systems import SYSTEMS

if TYPE_CHECKING:
    from speakerid.reporting.metrics import Estimate

_seed = click.option(
    "--seed", type=click.IntRange(0, 2**31), default=0, show_default=True, help="Of every split."
)


@click.command()
@click.argument("sheet", type=ANY_PATH)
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


@click.command()
@click.argument("sheet", type=ANY_PATH)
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
    "[default: all but a plainly healthy one, such as normal or non-cancer]",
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
    from speakerid.voice.sheet import ignored_columns

    if ignored := ignored_columns(sheet):
        click.echo(safe(f"Ignoring these columns: {', '.join(ignored)}"), err=True)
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
    if all(each.median_age is None for each in result.classes):
        click.echo(
            "No column named age has ages, so nothing checks for an effect of age.", err=True
        )
    if as_json:
        print_json(result)
        return
    click.echo(f"{'System':<40}{'EER, %':<21}{'AUC':<21}Age-matched AUC")
    for each in result.systems:
        eer, auc = _interval(each.eer, scale=100, digits=1), _interval(each.auc)
        click.echo(f"{each.title:<40}{eer:<21}{auc:<21}{_interval(each.age_matched_auc)}")
    disease = ", ".join(each.label for each in result.classes if each.positive)
    click.echo(safe(f"Counted as disease: {disease}. {CAUTION}"))
    click.echo(safe(f"Report: {out / 'report.html'}"))


def _interval(estimate: "Estimate | None", *, scale: int = 1, digits: int = 2) -> str:
    if estimate is None:
        return "–"
    value, low, high = (f"{scale * x:.{digits}f}" for x in dataclasses.astuple(estimate))
    return f"{value} ({low} to {high})"
