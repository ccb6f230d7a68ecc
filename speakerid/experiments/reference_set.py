"""Builds the reference set on which a network's scale is measured.

    python -m speakerid.experiments.reference_set MANIFEST SURROUNDINGS OUT

MANIFEST has the columns path, speaker, phrase and corpus. Only the corpora "commands", "libri" and
"ocean" are used, since their licence is CC BY.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import soxr
from numpy.typing import NDArray

from speakerid.audio import load_audio
from speakerid.experiments.devices import NOISY_DB, QUIET_DB, Surroundings
from speakerid.features.endpoints import RATE, find_speech
from speakerid.manifest import find_files
from speakerid.network.fbank import Fbank
from speakerid.network.reference import Reference
from speakerid.network.takes import Quality, speech_frames
from speakerid.tables import read_table

Samples = NDArray[np.float32]
Group = list[list[Samples]]
"""The takes of each person."""

# Many small groups, because how groups differ is what is hardest to measure.
PEOPLE, TAKES = 5, 3
WORDS = ["up", "down", "yes", "on"] * 9
SENTENCES = ["go left down", "no right up", "stop off yes", "on go stop", "right no left"]
FREE_SPEECH = ["ocean", "libri"] * 7
FREE_SECONDS = (1.5, 3.5)
TELEPHONE_RATE = 8000
# How far down the noise of a group's device is, if it has one, and the rate. Groups take turns.
CONDITIONS = [
    (None, RATE),
    (QUIET_DB, RATE),
    (NOISY_DB, RATE),
    (None, TELEPHONE_RATE),
    (None, RATE),
    (QUIET_DB, TELEPHONE_RATE),
    (QUIET_DB, RATE),
]


def build_reference(manifest: Path, surroundings: Surroundings) -> Reference:
    """Draw the groups, and pass each through a device of its own."""
    rng = np.random.default_rng(0)
    frames, qualities, speakers, groups = [], [], [], []
    for number, group in enumerate(_Corpus(manifest, rng).groups()):
        noise_db, rate = CONDITIONS[number % len(CONDITIONS)]
        device = surroundings.device(rng, noise_db) if noise_db else None
        for speaker, takes in enumerate(group, number * PEOPLE):
            for take in takes:
                heard = device.record(take, RATE, rng) if device else take
                speech = find_speech(load_audio((soxr.resample(heard, RATE, rate), rate)))
                if not speech.problem:
                    frames.append(speech_frames(speech, Fbank()))
                    qualities.append(Quality.of(speech))
                    speakers.append(speaker)
                    groups.append(number)
    return Reference(
        frames,
        np.array(qualities, np.float32),
        np.array(speakers, np.int16),
        np.array(groups, np.int16),
    )


class _Corpus:
    """Deals out people, each to one group at most."""

    def __init__(self, manifest: Path, rng: np.random.Generator) -> None:
        records = read_table(manifest, required=("path", "speaker", "corpus"), optional=("phrase",))
        self._rng = rng
        self._files: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
        for record, file in zip(records, find_files(manifest, records), strict=True):
            corpus = record.cells["corpus"]
            topic = record.cells["phrase"] if corpus == "commands" else corpus
            self._files[record.cells["speaker"]][topic].append(file)

    def groups(self) -> Iterator[Group]:
        # Few people have three takes of several words, so sentences choose first.
        for words in map(str.split, [*SENTENCES, *WORDS]):
            yield [
                [_joined([files[word][take] for word in words]) for take in range(TAKES)]
                for files in self._deal(words, TAKES)
            ]
        for corpus in FREE_SPEECH:
            length = round(self._rng.uniform(*FREE_SECONDS) * RATE)
            yield [
                [take[:length] for take in _cut_up(files[corpus])]
                for files in self._deal([corpus], 1)
            ]

    def _deal(self, topics: Sequence[str], least: int) -> list[dict[str, list[Path]]]:
        able = [
            speaker
            for speaker, files in self._files.items()
            if all(len(files[topic]) >= least for topic in topics)
        ]
        return [self._files.pop(speaker) for speaker in self._rng.choice(able, PEOPLE, False)]


def _joined(words: Sequence[Path]) -> Samples:
    """Return the words as one utterance, with silence only before and after it."""
    parts = []
    for place, speech in enumerate(find_speech(load_audio(word)) for word in words):
        start = speech.start if place else 0
        stop = speech.stop if place < len(words) - 1 else None
        parts.append(speech.audio.samples[start:stop])
    return np.concatenate(parts)


def _cut_up(files: Sequence[Path]) -> list[Samples]:
    """Return a take from each of the first files, or else from each part of the first."""
    recordings = [load_audio(file).samples for file in files[:TAKES]]
    return recordings if len(files) >= TAKES else np.array_split(recordings[0], TAKES)


if __name__ == "__main__":
    manifest, folder, out = map(Path, sys.argv[1:])
    build_reference(manifest, Surroundings.below(folder).half(for_training=True)).save(out)
