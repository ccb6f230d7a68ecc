"""What `verify` makes of recordings that hold more than the phrase, or other words."""

import numpy as np

from speakerid import SpeakerBank, decision
from speakerid.experiments.spotting.talkers import (
    OWN,
    STRANGER,
    UNRELATED,
    Clip,
    Corpora,
    Samples,
    Talker,
    draw,
    joined,
)
from speakerid.experiments.spotting.tally import Tally
from speakerid.features.endpoints import NO_SPEECH, RATE

_NAME = "the speaker"
_PROBES = 3  # of each talker, in each scene
_LONGEST_GAP = 0.08  # seconds of each word's room that are kept on either side
_ATTEMPTS = 10


def measure_words(bank: SpeakerBank, talker: Talker, tally: Tally) -> None:
    """Try every probe of a talker, as it is, on a bank of that talker alone."""
    _enrol(bank, talker.takes)
    threshold = decision.voice_threshold(decision.VERIFY_RATE)
    for kind, clips in talker.probes.items():
        for clip in clips:
            check = bank.verify(_NAME, clip.recording)
            is_blamed = check.reason == decision.WRONG_PHRASE
            tally.add(f"Accepted: {kind}", talker.corpus, check.accepted)
            if kind == OWN:
                is_lost = is_blamed and check.score is not None and check.score >= threshold
                tally.add("Own phrase refused for its words alone", talker.corpus, is_lost)
            elif kind in (STRANGER, UNRELATED):
                tally.add(f'Told "wrong phrase": {kind}', talker.corpus, is_blamed)


def measure_scenes(
    bank: SpeakerBank, talker: Talker, corpora: Corpora, rng: np.random.Generator, tally: Tally
) -> None:
    """Put a talker's probes among other sounds. The talker must have said other words too."""

    def check(row: str, samples: Samples) -> None:
        tally.add(row, talker.corpus, bank.verify(_NAME, (samples, RATE)).accepted)

    def in_sentence(clip: Clip) -> Samples:
        gap, chatter = rng.uniform(0, _LONGEST_GAP), talker.probes[UNRELATED]
        return np.concatenate([part.words(gap) for part in (chatter[0], clip, chatter[-1])])

    def chimed(clip: Clip) -> Samples:
        return np.concatenate([tune, clip.recording[0]])

    tune = _chime(rng) * np.abs(talker.takes[0].words()).max()
    own, strangers = (draw(talker.probes[kind], _PROBES, rng) for kind in (OWN, STRANGER))
    _enrol(bank, talker.takes)
    for clip in own:
        samples = clip.recording[0]
        other_party = np.resize(corpora.talk(rng).recording[0], len(samples))
        check("The phrase alone", samples)
        check("Between the speaker's other words", in_sentence(clip))
        check("After a chime", chimed(clip))
        check("In a stereo call", np.stack([other_party * _gain(samples, other_party), samples], 1))
    for clip in strangers:
        check("A stranger alone", clip.recording[0])
        check("A stranger between the speaker's words", in_sentence(clip))
    attempts = corpora.others_saying(talker, _ATTEMPTS, rng)
    check("Ten strangers in one recording", np.concatenate([c.recording[0] for c in attempts]))

    alone = bank.review((np.pad(tune, RATE // 4), RATE))
    tally.add('A chime alone is "no speech"', talker.corpus, alone[0].problems == (NO_SPEECH,))
    _enrol(bank, [joined(chimed(clip)) for clip in talker.takes])
    for clip in own:
        check("A chime in every take and probe", chimed(clip))
    for clip in talker.probes[UNRELATED]:
        check("The same, with unrelated words", chimed(clip))
    for clip in strangers:
        check("The same, from a stranger", chimed(clip))

    said = talker.takes + talker.probes[OWN]
    if len(said) > 3:
        takes = said[:3]
        own = draw([clip for clip in talker.probes[OWN] if clip not in takes], _PROBES, rng)
        together = joined(*(clip.recording[0] for clip in takes))
        for row, clips in (("Three takes in three files", takes), ("In one file", [together])):
            _enrol(bank, clips)
            for clip in own:
                check(row, clip.recording[0])
        tally.add("That file gives three takes", talker.corpus, len(bank.takes(_NAME)) == 3)


def _enrol(bank: SpeakerBank, takes: list[Clip]) -> None:
    bank.enroll(_NAME, [clip.recording for clip in takes], existing="replace")


def _gain(wanted: Samples, samples: Samples) -> float:
    return float(wanted.std() / samples.std())


def _chime(rng: np.random.Generator) -> Samples:
    """Return two notes that die away, as a device plays before it records."""
    time = np.arange(int(rng.uniform(0.1, 0.25) * RATE)) / RATE
    notes = rng.uniform(450, 1000) * np.array([1, rng.choice([3 / 4, 5 / 4, 4 / 3, 3 / 2])])
    turns = 2 * np.pi * np.outer(notes, time)
    tones = np.exp(-rng.uniform(0, 15) * time) * (np.sin(turns) + 0.3 * np.sin(2 * turns))
    return tones.ravel().astype(np.float32)
