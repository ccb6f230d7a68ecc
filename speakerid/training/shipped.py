"""Rebuilding the models that come with the package, which `make model` runs."""

import json
from pathlib import Path
from typing import Any

import click
from numpy.typing import NDArray

from speakerid.audio import load_audio
from speakerid.executor import Executor, open_executor
from speakerid.experiments.spotting.talkers import Corpora
from speakerid.features.endpoints import find_speech
from speakerid.features.envelope import WIDE, envelope_arrays
from speakerid.model_files import nest
from speakerid.progress import quietly
from speakerid.recipes.passphrase.background import (
    BACKGROUND_FILE,
    REFERENCE,
    REFERENCE_FILE,
    SHIPPED,
    shipped_background,
)
from speakerid.recipes.passphrase.voices import CALIBRATOR
from speakerid.recogniser.calibrator import model as calibrator
from speakerid.recogniser.spotter import model as spotter
from speakerid.training.background import train_background
from speakerid.training.banks import read_corpora
from speakerid.training.calibration import measure_corpora, train_calibrator
from speakerid.training.corpora import background_rows, reference_rows
from speakerid.training.spotter import train_features


def write_reference(data: Path) -> None:
    """Write the features on which every background's scale is measured."""
    phrases: list[str | None] = []
    arrays: dict[str, NDArray[Any]] = {}
    for row in reference_rows(data):
        speech = find_speech(load_audio(row.path))
        if not speech.problem and (take := envelope_arrays(speech))["levels"].shape[1] == WIDE:
            arrays |= nest(str(len(phrases)), take)
            phrases.append(row.phrase)
    credit = "Speech Commands, Pete Warden, Google; CC BY 4.0"
    REFERENCE_FILE.write(REFERENCE, {"phrases": phrases, "credit": credit}, arrays)


def write_background(data: Path, executor: Executor) -> None:
    """Write the shipped background."""
    trained = train_background(background_rows(data), executor=executor, progress=quietly)
    origin = {"speakers": trained.speakers, "recordings": trained.recordings, "borrowed": []}
    BACKGROUND_FILE.write(SHIPPED, origin, trained.arrays)


def write_sounds(data: Path) -> None:
    """Write the spotter's features, by which the calibrator tells people's words apart."""
    about, arrays = spotter.SPOTTER_FILE.read(spotter.SHIPPED)
    spotter.SPOTTER_FILE.write(spotter.SHIPPED, about, {**arrays, **train_features(Corpora(data))})


def write_calibrator(data: Path, held_out: Path, executor: Executor) -> None:
    """Write the shipped calibrator, and for each corpus a background whose own never saw it."""
    corpora = read_corpora(data)
    tables = measure_corpora(corpora, data, executor)
    weights = {CALIBRATOR: train_calibrator(tables)}
    calibrator.SHIPPED.write_text(json.dumps(weights, indent=1) + "\n", encoding="utf-8")
    held_out.mkdir(parents=True, exist_ok=True)
    for source in {corpus.source for corpus in corpora.values()}:
        others = {key: table for key, table in tables.items() if corpora[key].source != source}
        own = calibrator.calibrator_arrays(CALIBRATOR, train_calibrator(others))
        arrays = {**shipped_background(), **own}
        BACKGROUND_FILE.write(held_out / f"without-{source}.safetensors", {}, arrays)


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("held_out", type=click.Path(file_okay=False, path_type=Path))
def main(data: Path, held_out: Path) -> None:
    """Rebuild the shipped models from DATA, and write those for measuring into HELD_OUT."""
    write_reference(data)
    write_sounds(data)
    with open_executor() as executor:
        write_background(data, executor)
        write_calibrator(data, held_out, executor)


if __name__ == "__main__":
    main()
