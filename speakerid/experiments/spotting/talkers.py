"""People with a phrase each, and the right and wrong things that might be said to their bank."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from speakerid.audio import Audio, load_audio
from speakerid.experiments.devices import Device
from speakerid.features.endpoints import RATE, Speech, find_speech
from speakerid.manifest import read_manifest
from speakerid.tables import read_table

OWN, STRANGER, UNRELATED = "own phrase", "stranger", "unrelated words"
ALIKE, SAME_ENDING, ONE_WORD = "word that sounds alike", "same ending", "one word replaced"

SOURCES = {name: name for name in ("commands200", "crema60", "phone126", "dsp")}
SOURCES["commands"] = "commands200"
"""For each corpus, the name under which it is held out."""

_PROTOCOLS = [
    ("commands200", "manifest.csv"),
    ("crema60", "manifest.csv"),
    ("phone126", "operator.csv"),
    ("phone126", "wildfire.csv"),
]
_PROTOCOL_WORD = "stop"
_PAIRS = {"up": "off", "no": "go"} | {f"dsp{n:02}": f"dsp{n + 1:02}" for n in (1, 4, 6, 8, 10, 12)}
_ALIKE = _PAIRS | {second: first for first, second in _PAIRS.items()}
_WORD_TALKERS = 250  # from each corpus of words, of those who also say the word that sounds alike
_SENTENCE_WORDS = 3
_SENTENCE_TALKERS = 3  # for each speaker
_OTHER = "other"
_HEARD_EVERY = 6

Item = TypeVar("Item")
Samples = NDArray[np.float32]


@dataclass(eq=False)
class Clip:
    """A recording, which is decoded once."""

    source: Path | Audio

    @cached_property
    def speech(self) -> Speech:
        audio = load_audio(self.source) if isinstance(self.source, Path) else self.source
        return find_speech(audio)

    @property
    def recording(self) -> tuple[Samples, int]:
        """What to give a bank. Telephone audio is known by its spectrum, whatever its rate."""
        return self.speech.audio.samples, RATE

    def words(self, margin: float = 0) -> Samples:
        """Return the speech, with up to `margin` seconds of its room on either side."""
        speech, spare = self.speech, round(margin * RATE)
        return speech.audio.samples[max(speech.start - spare, 0) : speech.stop + spare]


def joined(*parts: Samples) -> Clip:
    """Return a clip of these samples, one after another."""
    return Clip(Audio(np.concatenate(parts, dtype=np.float32), RATE, RATE, 0, "a joined clip"))


@dataclass
class Talker:
    """One person and one phrase."""

    corpus: str
    speaker: str
    phrase: str
    takes: list[Clip]
    probes: dict[str, list[Clip]] = field(default_factory=dict)


class Corpora:
    """The folder of training material and protocols."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # By corpus, speaker and phrase. Free speech has the phrase "".
        self.said: dict[tuple[str, str, str], list[Clip]] = defaultdict(list)
        self._takes: dict[tuple[str, str, str], int] = defaultdict(int)
        training = folder / "training"
        columns = ("path", "speaker", "corpus")
        for record in read_table(training / "manifest.csv", required=columns, optional=["phrase"]):
            path, speaker, corpus = (record.cells[column] for column in columns)
            self.said[corpus, speaker, record.cells["phrase"]].append(Clip(training / path))
        self.training = dict(self.said)
        for corpus, manifest in _PROTOCOLS:
            rows = read_manifest(folder / corpus / manifest)
            for row in sorted(rows, key=lambda row: row.role != "enroll"):
                key = corpus, row.speaker, _OTHER if row.role == "wrong_phrase" else manifest
                self.said[key].append(Clip(row.path))
                if row.role == "enroll":
                    self._takes[key] += 1
        self._talk = self.free_speech(heard=False)
        self._sayers: dict[tuple[str, str], list[str]] = defaultdict(list)
        for corpus, speaker, phrase in self.said:
            self._sayers[corpus, phrase].append(speaker)

    def words(self, *, without: str | None) -> dict[str, list[Clip]]:
        """Return each word's takes, less the words and people that a held-out source tests."""
        held_out = [key for key in self.training if key[2] and SOURCES[key[0]] == without]
        people = {key[:2] for key in held_out if self._may_enrol(key)}
        phrases = {key[2] for key in held_out if key[2] in (*_ALIKE, _PROTOCOL_WORD)}
        words: dict[str, list[Clip]] = defaultdict(list)
        for (corpus, speaker, phrase), clips in self.training.items():
            if phrase and phrase not in phrases and (corpus, speaker) not in people:
                words[phrase] += clips
        return words

    def noises(self, *, heard: bool) -> list[Path]:
        """Return the everyday sounds that the filler has `heard`, or else the others."""
        return _share(sorted((self.folder / "noises").glob("*/*")), heard)

    def free_speech(self, *, heard: bool) -> list[Clip]:
        """Return that of the speakers whom the filler has `heard`, or else of the others."""
        speakers = [clips for (_, _, phrase), clips in self.training.items() if not phrase]
        return [clip for clips in _share(speakers, heard) for clip in clips]

    def talk(self, rng: np.random.Generator) -> Clip:
        """Return some free speech that no part of the spotter has heard."""
        return self._talk[rng.integers(len(self._talk))]

    def others_saying(
        self, talker: Talker, count: int, rng: np.random.Generator, besides: Sequence[Talker] = ()
    ) -> list[Clip]:
        """Return the talker's phrase from each of some other people."""
        known = {one.speaker for one in (talker, *besides)}
        sayers = [name for name in self._sayers[talker.corpus, talker.phrase] if name not in known]
        names = draw(sayers, count, rng)
        return _spoken([self.said[talker.corpus, name, talker.phrase][-1] for name in names])

    def talkers(self, seed: int) -> list[Talker]:
        """Return those of the protocols, and a draw of those who say words."""
        rng = np.random.default_rng(seed)
        phrases = defaultdict(list)
        for corpus, speaker, phrase in self.said:
            phrases[corpus, speaker].append(phrase)
        takes = self._takes | self._word_takes(rng)
        talkers = []
        for (corpus, speaker, phrase), count in takes.items():
            clips = self.said[corpus, speaker, phrase]
            others = [p for p in phrases[corpus, speaker] if p not in (phrase, _ALIKE.get(phrase))]
            probes = {
                OWN: clips[count:][:10],
                ALIKE: self.said.get((corpus, speaker, _ALIKE.get(phrase, "")), [])[:3],
                UNRELATED: [self.said[corpus, speaker, p][0] for p in draw(others, 2, rng)],
            }
            talker = Talker(corpus, speaker, phrase, _spoken(clips[:count]))
            if talker.takes and probes[OWN]:
                talker.probes = _each_spoken(probes)
                talker.probes[STRANGER] = self.others_saying(talker, len(probes[OWN]), rng)
                talkers.append(_with_splices(talker, rng) if corpus == "crema60" else talker)
        return talkers + list(self._sentences(rng))

    def _word_takes(self, rng: np.random.Generator) -> dict[tuple[str, str, str], int]:
        """Choose who is enrolled with a word, and with how many takes of it."""
        takes: dict[tuple[str, str, str], int] = {}
        for corpus in ("commands", "dsp"):
            able = [key for key in self.training if key[0] == corpus and self._may_enrol(key)]
            chosen = draw(able, _WORD_TALKERS, rng)
            takes |= {key: min(len(self.said[key]) - 1, 3) for key in chosen}
        return takes

    def _may_enrol(self, key: tuple[str, str, str]) -> bool:
        """Say whether someone says a word often enough, and also the one that sounds alike."""
        return len(self.said[key]) > 2 and (*key[:2], _ALIKE.get(key[2])) in self.said

    def _sentences(self, rng: np.random.Generator) -> Iterator[Talker]:
        """Join words into longer phrases, so that not every long one is from one corpus."""
        speakers = sorted({speaker for corpus, speaker, _ in self.said if corpus == "dsp"})
        vocabulary = sorted({phrase for corpus, _, phrase in self.said if corpus == "dsp"})

        def say(speaker: str, words: Sequence[str], take: int) -> Clip:
            return joined(*(self.said["dsp", speaker, word][take].words(0.03) for word in words))

        for speaker in speakers * _SENTENCE_TALKERS:
            drawn = draw(vocabulary, 2 * _SENTENCE_WORDS, rng)
            words, others = drawn[:_SENTENCE_WORDS], drawn[_SENTENCE_WORDS:]
            wrong = int(rng.integers(_SENTENCE_WORDS))
            strangers = draw([name for name in speakers if name != speaker], 2, rng)
            probes = {
                OWN: [say(speaker, words, take) for take in (3, 4)],
                UNRELATED: [say(speaker, others, 3)],
                SAME_ENDING: [say(speaker, [others[0], *words[1:]], 4)],
                ONE_WORD: [say(speaker, [*words[:wrong], others[1], *words[wrong + 1 :]], 3)],
                STRANGER: [say(name, words, 3) for name in strangers],
            }
            takes = [say(speaker, words, take) for take in range(3)]
            yield Talker("dsp", speaker, " ".join(words), _spoken(takes), _each_spoken(probes))


def draw(items: Sequence[Item], count: int, rng: np.random.Generator) -> list[Item]:
    """Return up to `count` of the items, in a random order."""
    return [items[at] for at in rng.permutation(len(items))[:count]]


def _share(items: list[Item], heard: bool) -> list[Item]:
    return [item for at, item in enumerate(items) if (at % _HEARD_EVERY == 0) == heard]


def _spoken(clips: Sequence[Clip]) -> list[Clip]:
    return [clip for clip in clips if not clip.speech.problem]


def _each_spoken(probes: dict[str, list[Clip]]) -> dict[str, list[Clip]]:
    return {kind: _spoken(clips) for kind, clips in probes.items()}


def _with_splices(talker: Talker, rng: np.random.Generator) -> Talker:
    """Put the speaker's other speech in place of a sentence's first half, or of any third."""
    other = talker.probes[UNRELATED][0].words()

    def replaced(clip: Clip, start: float, stop: float) -> Clip:
        speech = clip.speech
        cut = (speech.start + np.array([start, stop]) * len(speech.samples)).astype(int)
        before, own, after = np.split(speech.audio.samples, cut)
        at = rng.integers(max(len(other) - len(own), 1))
        patch = other[at : at + len(own)]
        return joined(before, patch * (speech.samples.std() / other.std()), after)

    own = talker.probes[OWN]
    splices = {
        SAME_ENDING: [replaced(clip, 0, 0.5) for clip in draw(own, 3, rng)],
        ONE_WORD: [replaced(clip, n / 3, (n + 1) / 3) for n, clip in enumerate(draw(own, 3, rng))],
    }
    return replace(talker, probes=talker.probes | _each_spoken(splices))


def heard_through(device: Device, talker: Talker, *, takes_too: bool) -> Talker:
    """Return the talker with every probe, and perhaps every take, recorded by one device."""
    rng = np.random.default_rng(device.seed)

    def recorded(clips: list[Clip]) -> list[Clip]:
        return _spoken([joined(device.record(*clip.recording, rng)) for clip in clips])

    probes = {kind: recorded(clips) for kind, clips in talker.probes.items()}
    return replace(
        talker, takes=recorded(talker.takes) if takes_too else talker.takes, probes=probes
    )
