"""`voice evaluate` and `voice score`: the commands that write a report."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from speakerid.cli.arguments import ANY_PATH
from speakerid.cli.output import json_option, print_json, progress, safe
from speakerid.cli.raw_audio import AsRecording, raw_audio_options
from speakerid.cli.voice.caution import CAUTION
from speakerid.cli.voice.options import prevalence_option, seed_option, surroundings_options
from speakerid.cli.workers import worker_options
from speakerid.voice.systems import SYSTEMS

if TYPE_CHECKING:
    from speakerid.reporting.metrics import Estimate
    from speakerid.voice.evaluation.result import Result
    from speakerid.voice.prevalence import Prevalence

_out_option = click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for report.html, result.json and scores.csv.",
)
_positive_option = click.option(
    "--positive",
    metavar="LABEL",
    multiple=True,
    help="A label that counts as disease. May be repeated.  "
    "[default: all but a plainly healthy one, such as normal or non-cancer]",
)


@click.command()
@click.argument("sheet", type=ANY_PATH)
@_out_option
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
@_positive_option
@click.option("--gmm-tables", is_flag=True, help="Add the GMM paper's three tables of EERs.")
@surroundings_options
@seed_option
@worker_options
@raw_audio_options
@json_option
def evaluate(
    sheet: Path,
    out: Path,
    systems: Sequence[str],
    split: str,
    repeats: int,
    positive: tuple[str, ...],
    gmm_tables: bool,
    responses: Path | None,
    noises: Path | None,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
    as_recording: AsRecording,
    as_json: bool,
) -> None:
    """Compare classifiers on people whom they have not heard, and write a report."""
    from speakerid.executor import open_executor
    from speakerid.voice import read_surroundings
    from speakerid.voice.evaluation import cross_validation

    _name_ignored_columns(sheet)
    if not systems or "all" in systems:
        systems = [name for name in SYSTEMS if systems or name != "cnn"]
    with open_executor(jobs, scheduler) as executor, progress() as report:
        result = cross_validation.evaluate(
            sheet,
            out,
            systems=systems,
            split=split,
            repeats=repeats,
            seed=seed,
            positive=positive,
            tables=gmm_tables,
            surroundings=read_surroundings(responses=responses, noises=noises),
            as_recording=as_recording,
            executor=executor,
            progress=report,
        )
    _summarise(result, out, as_json=as_json)


@click.command()
@click.argument("model", type=ANY_PATH)
@click.argument("sheet", type=ANY_PATH)
@_out_option
@_positive_option
@prevalence_option
@worker_options
@raw_audio_options
@json_option
def score(
    model: Path,
    sheet: Path,
    out: Path,
    positive: tuple[str, ...],
    prevalence: "Prevalence | None",
    jobs: int | None,
    scheduler: str | None,
    as_recording: AsRecording,
    as_json: bool,
) -> None:
    """Test a saved model on a label sheet of people whom it has not heard, and write a report."""
    from speakerid.executor import open_executor
    from speakerid.voice import VoiceClassifier
    from speakerid.voice.evaluation import scoring

    classifier = VoiceClassifier.load(model)
    if prevalence is not None:
        classifier.prevalence = prevalence
    _name_ignored_columns(sheet)
    with open_executor(jobs, scheduler) as executor, progress() as report:
        result = scoring.score(
            classifier,
            sheet,
            out,
            name=model.name,
            positive=positive,
            as_recording=as_recording,
            executor=executor,
            progress=report,
        )
    _summarise(result, out, as_json=as_json)


def _name_ignored_columns(sheet: Path) -> None:
    from speakerid.voice.sheet import ignored_columns

    if ignored := ignored_columns(sheet):
        click.echo(safe(f"Ignoring these columns: {', '.join(ignored)}"), err=True)


def _summarise(result: "Result", out: Path, *, as_json: bool) -> None:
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
    click.echo("EER: equal error rate (chance: 50). AUC: area under the ROC curve (chance: 0.5).")
    if result.model:
        said = next(each for each in result.systems if each.name == result.model.system).decisions
        found, cleared = (
            _interval(x, scale=100, digits=0) for x in (said.sensitivity, said.specificity)
        )
        click.echo(f"The model's sensitivity, %: {found}. Its specificity, %: {cleared}.")
        for note, count in (result.problems | result.model.doubts).items():
            click.echo(f"Recordings marked {note!r}: {count}")
    disease = ", ".join(each.label for each in result.classes if each.positive)
    click.echo(safe(f"Counted as disease: {disease}. {CAUTION}"))
    click.echo(safe(f"Report: {out / 'report.html'}"))


def _interval(estimate: "Estimate | None", *, scale: int = 1, digits: int = 2) -> str:
    if estimate is None:
        return "–"
    value, low, high = (f"{scale * x:.{digits}f}" for x in dataclasses.astuple(estimate))
    return f"{value} ({low} to {high})"
