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
from speakerid.cli.voice.caution import CAUTION
from speakerid.errors import AudioError, SettingsError

if TYPE_CHECKING:
    from speakerid.voice import Measures, Verdict

_PREVALENCE = "Probabilities assume that each label is as common as in training."

_files = click.argument("files", metavar="FILE...", nargs=-1, required=True)


@click.command()
@_files
@json_option
def measure(files: tuple[str, ...], as_json: bool) -> None:
    """Print pitch, jitter, shimmer, harmonics-to-noise ratio and cepstral peak prominence."""
    from speakerid.voice import measures

    _answer_each(files, measures.measure, _describe_measures, as_json=as_json)


@click.command()
@click.argument("model", type=ANY_PATH)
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
        click.echo(f"{CAUTION} {_PREVALENCE}", err=True)
    verdicts = _answer_each(
        files,
        lambda file: classifier.classify(file, age=age, sex=sex),
        _describe_verdict,
        as_json=as_json,
    )
    if any(verdict.reason for verdict in verdicts):
        sys.exit(NO_MATCH)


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
