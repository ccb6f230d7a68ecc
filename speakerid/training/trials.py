"""Measuring the trials of drawn banks, for the calibrator's fit."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speakerid.audio import load_audio
from speakerid.experiments.scenarios.sites import Clip, Draw
from speakerid.features.endpoints import find_speech
from speakerid.features.envelope import Envelope
from speakerid.model_files import Arrays
from speakerid.recipes.base import Recipe
from speakerid.recipes.passphrase.trials import Probe
from speakerid.recipes.passphrase.views import Reading, View
from speakerid.recipes.passphrase.voices import Settings, Voices
from speakerid.recogniser.calibrator.model import Measures

Table = dict[str, NDArray[Any]]
"""Measures by name, with "kind" and "is_target": one value for each trial."""
Compare = Callable[[Arrays, list[str]], tuple[list[str], Measures]]
"""From a probe and some names, to those whom it can be compared with and their measures."""
Enrol = Callable[[dict[str, list[Arrays]], int | None], Compare]
"""From everyone's takes, and how many of the first of them the bank learns from."""


def measure_draws(draws: Iterable[Draw], recipe: Recipe, enrol: Enrol) -> Table:
    """Return the trials of all the banks."""

    @cache
    def features(clip: Clip) -> Arrays | None:
        speech = find_speech(load_audio(clip.audio()))
        return None if speech.problem else recipe.features(speech)

    def rows() -> Iterator[dict[str, Any]]:
        for drawn in draws:
            takes = {name: [*filter(None, map(features, own))] for name, own in drawn.takes.items()}
            takes = {name: own for name, own in takes.items() if own}
            compare = enrol(takes, drawn.grows_from)
            for clip, speaker, claims in drawn.attempts:
                if (names := [name for name in claims if name in takes]) and (
                    probe := features(clip)
                ):
                    names, measures = compare(probe, names)
                    is_target = np.array([name == speaker for name in names], bool)
                    yield {
                        **measures,
                        "is_target": is_target,
                        "kind": np.array(drawn.scenario, object),
                    }

    columns = defaultdict(list)
    for row in rows():
        for name, values in row.items() if len(row["is_target"]) else ():
            columns[name].append(np.full(len(row["is_target"]), values))
    return {name: np.concatenate(parts) for name, parts in columns.items()}


def supervector_enroller(settings: Settings, background: Arrays) -> Enrol:
    """Return a way to make the default recipes' banks, which reads each take only once."""
    alone = Voices(settings, background, {})
    general = alone.general = cache(lambda bands, make=alone.general: _Remembering(make(bands)))

    def enrol(takes: dict[str, list[Arrays]], learnt_from: int | None) -> Compare:
        speakers = {name: list(map(Envelope.from_arrays, own)) for name, own in takes.items()}
        voices = Voices(settings, background, alone.learn([*speakers.values()][:learnt_from]))
        voices.general = general
        detail = cache(lambda name: voices.detail(speakers[name], voices.profile(speakers[name])))

        def compare(probe: Arrays, names: list[str]) -> tuple[list[str], Measures]:
            envelope = Envelope.from_arrays(probe)
            names = [name for name in names if detail(name)["bands"] == envelope.bands]
            details: Sequence[Arrays] = list(map(detail, names))
            return names, Probe(voices, envelope, envelope.bands).measures(details) if names else {}

        return compare

    return enrol


class _Remembering(View):
    """A view that reads nothing twice."""

    def __init__(self, view: View) -> None:
        vars(self).update(vars(view))
        self._readings: dict[tuple[int, bytes, int], Reading] = {}

    def read(self, piece: Envelope, copies: int) -> Reading:
        key = zlib.crc32(piece.power[:, : self.bands].tobytes()), piece.active.tobytes(), copies
        if key not in self._readings:
            self._readings[key] = super().read(piece, copies)
        return self._readings[key]
