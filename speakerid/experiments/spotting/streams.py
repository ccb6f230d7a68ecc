"""What a household's listener hears in hours of other people's talk and everyday sounds."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import soxr

from speakerid import Event, SpeakerBank
from speakerid.audio import load_audio
from speakerid.bank.listener import Listener
from speakerid.experiments.spotting.talkers import OWN, Clip, Corpora, Samples, Talker, draw
from speakerid.experiments.spotting.tally import Tally
from speakerid.features.endpoints import RATE

_CHUNK = 512
_OTHER_CHUNK, _OTHER_RATE = 1999, 44100
_NOISE_SHARE = 0.1  # of the clips
_GAP_SECONDS = (0.05, 0.5)
_HISS = 1e-4
_PROMPT_SECONDS = 0.4


class Saying(NamedTuple):
    """A member's phrase in a stream."""

    speaker: str
    start: float
    end: float

    def is_told_by(self, event: Event) -> bool:
        return event.speaker == self.speaker and event.start < self.end and self.start < event.end


def measure_household(
    bank: SpeakerBank,
    members: Sequence[Talker],
    corpora: Corpora,
    seconds: float,
    rng: np.random.Generator,
    tally: Tally,
) -> None:
    """Enrol the members in an empty bank, and play each of their probes once in a stream."""
    corpus = members[0].corpus
    bank.enroll_many({one.speaker: [clip.recording for clip in one.takes] for one in members})
    phrases = [(one.speaker, clip) for one in members for clip in one.probes[OWN]]
    for speaker, clip in phrases:
        tally.add("Named in its own file", corpus, bank.identify(clip.recording).speaker == speaker)

    said: list[Saying] = []
    heard = list(_hear(bank.listen(), stream(phrases, corpora, seconds, rng, said), _CHUNK))
    right = 0
    for saying in said:
        delays = [now - saying.end for event, now in heard if saying.is_told_by(event)]
        tally.add("Named in the stream", corpus, bool(delays))
        if delays:
            right += 1
            tally.add("Of those, within 400 ms of the end", corpus, delays[0] <= _PROMPT_SECONDS)
            tally.add("Delay, ms", corpus, 1000 * delays[0])
    tally.add("Other events an hour", corpus, (len(heard) - right) * 3600 / seconds)

    said = []
    brief = np.concatenate(list(stream(phrases, corpora, 0, rng, said)))
    usual, recut, resampled = (
        [event for event, _ in _hear(bank.listen(rate=rate), [samples], chunk)]
        for rate, samples, chunk in [
            (RATE, brief, _CHUNK),
            (RATE, brief, _OTHER_CHUNK),
            (_OTHER_RATE, soxr.resample(brief, RATE, _OTHER_RATE), _CHUNK),
        ]
    )
    tally.add("The same events in other chunks", corpus, recut == usual)
    for saying in said:
        is_same = any(map(saying.is_told_by, usual)) == any(map(saying.is_told_by, resampled))
        tally.add("The same answer at 44.1 kHz", corpus, is_same)


def _hear(listener: Listener, parts: Iterable[Samples], size: int) -> Iterator[tuple[Event, float]]:
    """Feed chunks of a size, and yield each event with the time at which it came."""
    fed = 0
    for samples in parts:
        for chunk in np.split(samples, range(size, len(samples), size)):
            fed += len(chunk)
            yield from ((event, fed / listener.rate) for event in listener.feed(chunk))
    yield from ((event, fed / listener.rate) for event in listener.flush())


def stream(
    phrases: Sequence[tuple[str, Clip]],
    corpora: Corpora,
    seconds: float,
    rng: np.random.Generator,
    said: list[Saying],
) -> Iterator[Samples]:
    """Yield talk and sounds with the phrases spread among them, and note those in `said`."""
    waiting, noises, now = draw(phrases, len(phrases), rng), corpora.noises(heard=False), 0.0
    while now < seconds or waiting:
        if waiting and now > seconds * (1 - len(waiting) / len(phrases)):
            speaker, clip = waiting.pop()
            samples = clip.recording[0]
            said.append(Saying(speaker, *(now + time for time in clip.speech.span)))
        elif rng.random() < _NOISE_SHARE:
            samples = load_audio(noises[rng.integers(len(noises))]).samples
        else:
            samples = corpora.talk(rng).recording[0]
        gap = _HISS * rng.standard_normal(int(rng.uniform(*_GAP_SECONDS) * RATE), np.float32)
        now += (len(samples) + len(gap)) / RATE
        yield np.concatenate([samples, gap])
