"""Which takes a family's bank lets in."""

from collections.abc import Sequence

import numpy as np

from speakerid import SpeakerBank
from speakerid.experiments.spotting.talkers import OWN, UNRELATED, Clip, Corpora, Talker, draw
from speakerid.experiments.spotting.tally import Tally

_PROBES = 4


def measure_family(
    bank: SpeakerBank,
    members: Sequence[Talker],
    corpora: Corpora,
    rng: np.random.Generator,
    tally: Tally,
) -> None:
    """Enrol the members in an empty bank, and offer each of them more takes, one at a time."""
    bank.enroll_many({one.speaker: [clip.recording for clip in one.takes] for one in members})

    def offer(row: str, member: Talker, clips: Sequence[Clip]) -> None:
        for clip in draw(clips, _PROBES, rng):
            verdicts = bank.review(clip.recording, name=member.speaker)
            tally.add(row, member.corpus, any(verdict.used for verdict in verdicts))

    for member in members:
        others = [clip for one in members if one is not member for clip in one.probes[OWN]]
        offer("Added: the speaker's own take", member, member.probes[OWN])
        offer("Added: another member's", member, others)
        offer("Added: an outsider's", member, corpora.others_saying(member, 2, rng, members))
        offer("Added: the speaker's other words", member, member.probes[UNRELATED])
        three = {
            "one phrase": member.takes,
            "three phrases": member.takes[:1] + member.probes[UNRELATED],
        }
        for kind, clips in three.items():
            if len(clips) >= 3:
                verdicts = bank.review([clip.recording for clip in clips[:3]], name="someone new")
                is_good = not any("unlike the other takes" in one.problems for one in verdicts)
                tally.add(f"Three takes of {kind} agree", member.corpus, is_good)
