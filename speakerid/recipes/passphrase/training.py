"""Training a background model on a corpus of any size.

The mixtures and the calibration come from a bounded sample of the speakers. The nuisance
directions are sums over everyone, so the audio streams through the workers in chunks.
"""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speakerid.audio import load_audio
from speakerid.errors import AudioError, ModelError
from speakerid.executor import Executor
from speakerid.features.endpoints import find_speech
from speakerid.features.envelope import WIDE, Envelope, envelope_arrays
from speakerid.manifest import Row
from speakerid.model_files import nest, section
from speakerid.progress import Progress
from speakerid.recipes.background import shipped_background
from speakerid.recipes.passphrase.arrays import Vectors
from speakerid.recipes.passphrase.calibration import Talker, general_impostors, population_tail
from speakerid.recipes.passphrase.general import ANY_PROBE, BAND_NAMES, COPIES
from speakerid.recipes.passphrase.phrase import fit_phrase_judge
from speakerid.recipes.passphrase.recipe import FreeSpeechRecipe, PassphraseRecipe
from speakerid.recipes.passphrase.space import Draft, View, draft_space

LEAST_PEOPLE = 20

_COMPONENTS = 64
_RANK = 200
_SAMPLE_TAKES = 2000
_TAKES_EACH = 8  # of one speaker and phrase
_CHUNK_TAKES = 200

Chunk = list[list[Row]]
"""The rows of several talkers."""


@dataclass(frozen=True)
class Background:
    """A trained background, and an account of where its parts came from."""

    arrays: dict[str, NDArray[Any]]
    speakers: int
    recordings: int
    skipped: list[str]
    """Each recording that was left out, with the cause."""
    borrowed: list[str]
    """The parts that this corpus could not give, which are the shipped background's."""


def train_background(rows: Sequence[Row], *, executor: Executor, progress: Progress) -> Background:
    """Train on speakers who will not be enrolled. The workers do not affect the result."""
    chunks = _chunks(rows)
    sample: list[Talker] = []
    skipped: list[str] = []
    totals = dict.fromkeys(BAND_NAMES, 0)
    names = set()
    for done, (talkers, problems) in enumerate(executor.map(_read, chunks), 1):
        skipped += problems
        names |= {talker.name for talker in talkers}
        for bands in totals:
            totals[bands] += len(_carrying(bands, talkers))
        if sum(len(talker.takes) for talker in sample) < _SAMPLE_TAKES:
            sample += talkers
        progress("Reading recordings", done, len(chunks))
    if len(names) < LEAST_PEOPLE:
        raise ModelError(
            f"a background needs speech from at least {LEAST_PEOPLE} people; found {len(names)}"
            + (f" ({len(skipped):,} recordings were left out; {skipped[0]})" if skipped else "")
        )

    arrays: dict[str, NDArray[Any]] = {}
    for bands, name in BAND_NAMES.items():
        if len(talkers := _carrying(bands, sample)) >= LEAST_PEOPLE:
            progress(f"Learning the {name} band", 0, 1)
            share = len(talkers) / totals[bands]
            arrays |= nest(name, _train_band(bands, talkers, share, chunks, executor))
            progress(f"Learning the {name} band", 1, 1)

    borrowed = []
    if missing := [key for key in _PARTS if not _has(key, arrays)]:
        borrowed = missing
        shipped = shipped_background()
        arrays |= {k: v for k, v in shipped.items() if any(_has(key, {k: v}) for key in missing)}
    progress("Calibrating", 0, 1)
    tail = population_tail(_carrying(WIDE, sample), arrays)
    progress("Calibrating", 1, 1)
    arrays["tail"] = shipped_background()["tail"] if tail is None else np.array(tail)
    borrowed += ["tail"] * (tail is None)
    used = sum(len(own) for chunk in chunks for own in chunk) - len(skipped)
    return Background(arrays, len(names), used, skipped, borrowed)


_PARTS = [
    f"{name}.{part}"
    for name in BAND_NAMES.values()
    for part in ("voice", "phrase", "phrase_impostors", "free_impostors")
]


def _has(part: str, arrays: dict[str, NDArray[Any]]) -> bool:
    return part in arrays or bool(section(part, arrays))


def _train_band(
    bands: int, sample: list[Talker], share: float, chunks: list[Chunk], executor: Executor
) -> dict[str, NDArray[Any]]:
    speakers = [talker.takes for talker in sample]
    draft, _ = draft_space(View(ANY_PROBE, bands, COPIES), speakers, _COMPONENTS, share=share)

    def covariance_times(vectors: Vectors) -> Vectors:
        parts = executor.map(partial(_covariance_times, draft, vectors), chunks)
        return sum(parts, np.zeros_like(vectors))

    return {
        **nest("voice", draft.finish(covariance_times, _RANK)),
        **nest("phrase", fit_phrase_judge([take for own in speakers for take in own], bands)),
        **general_impostors(sample, bands, _COMPONENTS, _RANK),
    }


def _covariance_times(draft: Draft, vectors: Vectors, chunk: Chunk) -> Vectors:
    """Multiply by this chunk's part of the nuisance covariance."""
    speakers = [talker.takes for talker in _carrying(draft.view.bands, _read(chunk)[0])]
    if not speakers:
        return np.zeros_like(vectors)
    differences = draft.differences(draft.supervectors(speakers))
    return vectors @ differences.T @ differences


def _chunks(rows: Sequence[Row]) -> list[Chunk]:
    """Group rows by speaker and phrase, in a shuffled order so that any start is a fair sample."""
    talkers = defaultdict(list)
    for row in rows:
        talkers[row.speaker, row.phrase or ""].append(row)
    chunks: list[Chunk] = [[]]
    for talker in sorted(talkers, key=lambda talker: (zlib.crc32(talker[0].encode()), talker)):
        if sum(map(len, chunks[-1])) >= _CHUNK_TAKES:
            chunks.append([])
        chunks[-1].append(talkers[talker][:_TAKES_EACH])
    return chunks


def _read(chunk: Chunk) -> tuple[list[Talker], list[str]]:
    """Return the chunk's talkers, and what is wrong with each recording that is left out."""
    talkers, problems = [], []
    for rows in chunk:
        takes = []
        piece_frames = (PassphraseRecipe if rows[0].phrase else FreeSpeechRecipe).piece_frames
        for row in rows:
            try:
                speech = find_speech(load_audio(row.path))
                if speech.problem:
                    raise AudioError(f"{row.path}: {speech.problem}")
                takes += Envelope.from_arrays(envelope_arrays(speech)).pieces(piece_frames)
            except AudioError as error:
                problems.append(str(error))
        if takes:
            talkers.append(Talker(rows[0].speaker, rows[0].phrase, takes[:_TAKES_EACH]))
    return talkers, problems


def _carrying(bands: int, talkers: Sequence[Talker]) -> list[Talker]:
    """Return the talkers all of whose takes carry these bands."""
    return [talker for talker in talkers if all(take.bands >= bands for take in talker.takes)]
