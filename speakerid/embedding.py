"""One vector for each recording, for use outside a bank."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from speakerid.audio import Audio, load_audio
from speakerid.bank.feedback import Recordings, each_recording
from speakerid.drafts import draft_of
from speakerid.errors import AudioError, SettingsError
from speakerid.features.endpoints import TOO_SHORT, find_speech
from speakerid.features.envelope import NARROW, WIDE, Envelope
from speakerid.network.embedder import Embedder
from speakerid.network.files import Source, read_network
from speakerid.recipes.passphrase import FreeSpeechRecipe
from speakerid.recogniser.back_end.vectors import unit

Vector = NDArray[np.float32]

_FEWEST_SAMPLES = 1600


def embed(
    recordings: Recordings,
    *,
    embedder: Source | None = None,
    features: str | None = None,
    telephone: bool = False,
) -> Vector:
    """Return a row for each recording: an `embedder`'s own output, or else a unit supervector.

    A network hears the whole recording, through the `features` that are named: by default
    sherpa-onnx's if the file has its metadata, and else the makers'.
    Supervectors compare by cosine, and with `telephone` keep to the band below 4 kHz.
    """
    extract = Extraction.of(embedder, features, telephone).extractor()
    rows = [extract(load_audio(recording)) for recording in each_recording([recordings])]
    if not rows:
        raise SettingsError("give at least one recording")
    return np.array(rows)


@dataclass(frozen=True)
class Extraction:
    """Which vectors to make, in a form that can be sent to workers."""

    source: str | None
    sha256: str | None
    """So that a file that has changed is loaded again."""
    features: str | None
    telephone: bool

    @classmethod
    def of(cls, embedder: Source | None, features: str | None, telephone: bool) -> "Extraction":
        if embedder is None:
            if features is not None:
                raise SettingsError("features are chosen only for an embedder")
            return cls(None, None, None, telephone)
        if telephone:
            raise SettingsError("the telephone's band is chosen only without an embedder")
        file = read_network(embedder)
        return cls(file.source, file.sha256, features, telephone)

    def extractor(self) -> Callable[[Audio], Vector]:
        return _extractor(self)

    def of_files(self, paths: Sequence[Path]) -> list[Vector | AudioError]:
        """Return each file's vector, or why it has none."""
        extract = self.extractor()
        found: list[Vector | AudioError] = []
        for path in paths:
            try:
                found.append(extract(load_audio(path)))
            except AudioError as error:
                found.append(error)
        return found


def check_suffix(path: Path) -> None:
    """Refuse, before any work, a name that `write_vectors` cannot use."""
    if path.suffix.lower() not in (".npz", ".safetensors"):
        raise SettingsError(f"{path}: its name must end in .npz or .safetensors")


def write_vectors(path: Path, files: Sequence[Path], vectors: Vector) -> None:
    """Write "vectors" and "names". In safetensors, the names are JSON in the metadata."""
    names = list(map(os.fspath, files))
    with draft_of(path, replace=True) as draft, draft.open("wb") as file:
        if path.suffix.lower() == ".npz":
            np.savez(file, names=names, vectors=vectors)
        else:
            file.write(safetensors.numpy.save({"vectors": vectors}, {"names": json.dumps(names)}))


@lru_cache(1)
def _extractor(extraction: Extraction) -> Callable[[Audio], Vector]:
    if extraction.source is None:
        return _supervectors(NARROW if extraction.telephone else WIDE)
    embedder = Embedder(read_network(extraction.source), extraction.features, as_labelled=True)

    def extract(audio: Audio) -> Vector:
        if len(audio.samples) < _FEWEST_SAMPLES:
            raise AudioError(f"{audio.name}: {TOO_SHORT}")
        return embedder.embed(audio.samples)

    return extract


def _supervectors(bands: int) -> Callable[[Audio], Vector]:
    recipe = FreeSpeechRecipe()
    voices = recipe.model(recipe.default_background(), {}).voices

    def extract(audio: Audio) -> Vector:
        speech = find_speech(audio)
        if speech.problem:
            raise AudioError(f"{audio.name}: {speech.problem}")
        envelope = Envelope.from_arrays(recipe.features(speech))
        if envelope.bands < bands:
            raise AudioError(
                f'{audio.name}: it has only a telephone\'s band; set the option "telephone" for '
                "all the recordings that are to be compared with it"
            )
        return unit(voices.general(bands).probe(voices.pieces([envelope])).vector)

    return extract
