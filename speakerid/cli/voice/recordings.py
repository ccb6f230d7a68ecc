"""`voice measure` and `voice classify`: an answer for each recording."""

import dataclasses
import math
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from speakerid.cli.arguments import ANY_PATH
from speakerid.cli.output import ERROR, NO_MATCH, json_option, print_error, print_json, safe
from speakerid.cli.raw_audio import AsRecording, as_it_is, raw_audio_options
from speakerid.cli.voice.answer_table import check_destination, csv_option, write_answers
from speakerid.cli.voice.caution import CAUTION
from speakerid.cli.voice.options import prevalence_option
from speakerid.errors import AudioError, SettingsError

if TYPE_CHECKING:
    from speakerid.voice import Measures, Verdict, VoiceClassifier
    from speakerid.voice.listing import Entry
    from speakerid.voice.prevalence import Prevalence

_sources = click.argument("sources", metavar="FILE|FOLDER|SHEET...", nargs=-1, required=True)


@click.command()
@_sources
@csv_option
@raw_audio_options
@json_option
def measure(
    sources: tuple[str, ...], table: Path | None, as_recording: AsRecording, as_json: bool
) -> None:
    """Print pitch, jitter, shimmer, harmonics-to-noise ratio and cepstral peak prominence."""
    from speakerid.voice import measures
    from speakerid.voice.listing import list_recordings

    if table:
        check_destination(table)
    _answer_each(
        list_recordings(sources, headerless=as_recording is not as_it_is),
        lambda entry: measures.measure(as_recording(Path(entry.file))),
        _describe_measures,
        as_json=as_json,
        table=table,
    )


@click.command()
@click.argument("model", type=ANY_PATH)
@_sources
@click.option(
    "--age", type=float, help="In years, for a model trained with age. A sheet's own comes first."
)
@click.option("--sex", help="f or m, for a model trained with sex. A sheet's own comes first.")
@click.option(
    "--alpha",
    type=click.FloatRange(0.5, 1),
    help="The share of a CNN model's five networks that must agree.  [default: 0.5]",
)
@prevalence_option
@csv_option
@raw_audio_options
@json_option
def classify(
    model: Path,
    sources: tuple[str, ...],
    age: float | None,
    sex: str | None,
    alpha: float | None,
    prevalence: "Prevalence | None",
    table: Path | None,
    as_recording: AsRecording,
    as_json: bool,
) -> None:
    """Give each recording a label and a probability, or say why it gets none.

    The exit status is 1 if any recording gets no label.
    """
    from speakerid.voice import VoiceClassifier
    from speakerid.voice.listing import list_recordings

    if table:
        check_destination(table)
    classifier = VoiceClassifier.load(model)
    # Here "label" is the answer.
    entries = list_recordings(
        sources,
        facts=classifier.inputs,
        label_as="sheet_label",
        headerless=as_recording is not as_it_is,
    )
    for name, value in (("age", age), ("sex", sex)):
        if name in classifier.inputs:
            entries = _with_fact(entries, name, value)
        elif value is not None:
            raise SettingsError(f"this model was trained without {name}; leave out --{name}")
    if alpha is not None:
        if classifier.system != "cnn":
            raise SettingsError("only a CNN model votes; leave out --alpha")
        classifier.alpha = alpha
    if prevalence is not None:
        classifier.prevalence = prevalence
    assumed = _describe_priors(classifier)
    if not as_json:
        click.echo(safe(f"{CAUTION} {assumed}"), err=True)
    verdicts = _answer_each(
        entries,
        lambda entry: classifier.classify(
            as_recording(Path(entry.file)), age=entry.age, sex=entry.sex
        ),
        _describe_verdict,
        as_json=as_json,
        table=table,
    )
    if any(verdict["reason"] for verdict in verdicts):
        sys.exit(NO_MATCH)


def _with_fact(entries: list["Entry"], name: str, value: float | str | None) -> list["Entry"]:
    """Fill in an option's value where no sheet gives the "age" or the "sex"."""
    if value is not None:
        fact: dict[str, Any] = {name: value}
        return [dataclasses.replace(one, **fact) if one.lacks(name) else one for one in entries]
    if any(getattr(entry, name) is None for entry in entries):
        raise SettingsError(
            f"this model was trained with {name}; give --{name}, or a sheet with that column"
        )
    if unknown := sum(entry.lacks(name) for entry in entries):
        click.echo(f"Rows with no {name}, which get a neutral one: {unknown}", err=True)
    return entries


def _answer_each(
    entries: Sequence["Entry"],
    answer: Callable[["Entry"], Any],
    describe: Callable[[Any], str],
    *,
    as_json: bool,
    table: Path | None,
) -> list[dict[str, Any]]:
    """Print each file's answer as it comes. A file that cannot be read does not stop the rest."""
    rows = []
    for entry in entries:
        row: dict[str, Any] = {"file": entry.file, **entry.columns}
        try:
            found = answer(entry)
        except AudioError as error:
            print_error(error)
            row["error"] = str(error)
        else:
            row |= dataclasses.asdict(found)
            if not as_json:
                click.echo(f"{safe(entry.file)}: {describe(found)}")
        if as_json:
            print_json(row)
        rows.append(row)
    if table:
        write_answers(table, rows)
    if any("error" in row for row in rows):
        sys.exit(ERROR)
    return rows


def _describe_priors(classifier: "VoiceClassifier") -> str:
    shares = zip(classifier.classes_, classifier.priors(), strict=True)
    if classifier.shares_ is None:
        return "Probabilities assume that each label is as common as in training."
    listed = ", ".join(f"{100 * share:.3g}% {label}" for label, share in shares)
    return f"Probabilities assume these shares (see --prevalence): {listed}."


def _describe_verdict(verdict: "Verdict") -> str:
    if verdict.probability is None:
        return f"no label ({verdict.reason})"
    likeliest, highest = max(verdict.probabilities.items(), key=lambda item: item[1])
    answer = f"{verdict.label} (probability {min(verdict.probability, 0.99):.2f})"
    if highest > verdict.probability:
        answer = f"leans to {answer}, but {likeliest} is likelier ({min(highest, 0.99):.2f})"
    doubt = f"; less certain: {verdict.doubt}" if verdict.doubt else ""
    return safe(f"{answer}; heard up to {verdict.band_hz} Hz{doubt}")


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
