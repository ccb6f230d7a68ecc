"""`voice train` and `voice calibrate`: the commands that write a model."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from speakerid.cli.arguments import ANY_PATH
from speakerid.cli.output import json_option, print_json, progress, safe
from speakerid.cli.raw_audio import AsRecording, raw_audio_options
from speakerid.cli.voice.options import (
    model_out_option,
    prevalence_option,
    seed_option,
    surroundings_options,
)
from speakerid.cli.workers import worker_options
from speakerid.errors import SettingsError
from speakerid.voice.systems import SYSTEMS

if TYPE_CHECKING:
    from speakerid.voice.prevalence import Prevalence
    from speakerid.voice.sheet import Sheet


@click.command()
@click.argument("sheet", type=ANY_PATH)
@model_out_option
@click.option("--system", type=click.Choice(list(SYSTEMS)), default="default", show_default=True)
@click.option(
    "--with",
    "inputs",
    type=click.Choice(["age", "sex"]),
    multiple=True,
    help="Use this column beside the audio. May be repeated.",
)
@surroundings_options
@seed_option
@worker_options
@raw_audio_options
@json_option
def train(
    sheet: Path,
    out: Path,
    system: str,
    inputs: tuple[str, ...],
    responses: Path | None,
    noises: Path | None,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
    as_recording: AsRecording,
    as_json: bool,
) -> None:
    """Train a classifier on every row of a label sheet."""
    from speakerid.executor import open_executor
    from speakerid.voice import VoiceClassifier, read_sheet, read_surroundings, read_vowels
    from speakerid.voice.batch import analyse_vowels
    from speakerid.voice.cases import number_classes, number_people
    from speakerid.voice.classifier import FEWEST_TO_TRAIN
    from speakerid.voice.model_file import MODEL_FILE
    from speakerid.voice.systems import find_system
    from speakerid.voice.vowel import FULL_BAND, served_bands

    model = VoiceClassifier(system, inputs=sorted(set(inputs)), random_state=seed)
    model.check_settings()
    hears_copies = find_system(system).hears_copies
    if (responses or noises) and not hears_copies:
        raise SettingsError("only the default system trains through responses and noises")
    MODEL_FILE.check_destination(out)
    rows = read_sheet(sheet, facts=model.inputs, needed=model.inputs, as_recording=as_recording)
    number_people(rows.subjects, *number_classes(rows.labels), least=FEWEST_TO_TRAIN)
    sounds = read_surroundings(responses=responses, noises=noises)
    with open_executor(jobs, scheduler) as executor, progress() as report:
        vowels = read_vowels(map(as_recording, rows.paths), executor=executor, progress=report)
        bands, copies = served_bands(vowels), sounds if hears_copies else None
        vowels = analyse_vowels(vowels, bands, copies=copies, executor=executor, progress=report)
        report("Training", 0, 1)
        model.fit(
            vowels,
            rows.labels,
            rows.subjects,
            ages=rows.ages,
            sexes=rows.sexes,
            surroundings=sounds,
        )
    model.save(out)

    notes = {vowel.name: vowel.problem for vowel in vowels if vowel.problem}
    if bands[0] < FULL_BAND:
        narrowest = next(v for v in vowels if v.band == bands[0] and not v.problem)
        notes[narrowest.name] = f"its bandwidth limits the model to {bands[0]} Hz"
    _announce(out, "trained", system, rows, bands, notes, as_json=as_json)


@click.command()
@click.argument("model", type=ANY_PATH)
@click.argument("sheet", type=ANY_PATH)
@model_out_option
@prevalence_option
@raw_audio_options
@json_option
def calibrate(
    model: Path,
    sheet: Path,
    out: Path,
    prevalence: "Prevalence | None",
    as_recording: AsRecording,
    as_json: bool,
) -> None:
    """Fit a model's threshold and probabilities to another clinic.

    The sheet should hold about 20 people of each label, none of whom the model has heard.
    """
    from speakerid.voice import VoiceClassifier, read_sheet, read_vowels
    from speakerid.voice.model_file import MODEL_FILE

    classifier = VoiceClassifier.load(model).set_params(prevalence=prevalence)
    classifier.check_settings()
    MODEL_FILE.check_destination(out)
    rows = read_sheet(
        sheet, facts=classifier.inputs, needed=classifier.inputs, as_recording=as_recording
    )
    vowels, before = read_vowels(map(as_recording, rows.paths)), classifier.bands_
    classifier.recalibrate(vowels, rows.labels, rows.subjects, ages=rows.ages, sexes=rows.sexes)
    classifier.save(out)
    bands = [top for top, band in classifier.bands_.items() if band is not before[top]]
    notes = {vowel.name: reason for vowel in vowels if (reason := classifier.refusal(vowel))}
    _announce(out, "recalibrated", classifier.system, rows, bands, notes, as_json=as_json)


def _announce(
    out: Path,
    verb: str,
    system: str,
    rows: "Sheet",
    bands: list[int],
    notes: dict[str, str],
    *,
    as_json: bool,
) -> None:
    counts, people = dict(sorted(Counter(rows.labels).items())), len(set(rows.subjects))
    if as_json:
        saved = {"model": out, "system": system, "recordings": counts, "people": people}
        print_json(saved | {"band": bands[0], "bands": bands, "notes": notes})
        return
    for name, note in notes.items():
        click.echo(safe(f"Check {name}: {note}"), err=True)
    labels = ", ".join(f"{count} {label}" for label, count in counts.items())
    click.echo(safe(f"Saved {out}, {verb} on recordings of {people} people: {labels}"))
    click.echo(f"Bands {verb}: {', '.join(f'up to {top} Hz' for top in bands)}")
