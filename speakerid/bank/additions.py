"""What a bank's speakers make of a take that is to be added to one of them."""

from typing import NamedTuple

from speakerid.bank.roster import Roster, Snapshot
from speakerid.recipes.base import Arrays

# Takes in another mood help most, and they score low. So the bars are far below those of `verify`.
_STRANGE_VOICE = -0.5
_OTHER_WORDS = -1.5
_CLEARLY_BETTER = 0.6  # in an impostor's standard deviations


class Likeness(NamedTuple):
    """The default has nothing against a take."""

    is_unlike: bool = False
    """Whether its voice or its words are far from the speaker's."""
    rival: str | None = None
    """Someone else whose voice it fits clearly better."""


def likeness(take: Arrays, name: str, roster: Roster) -> Likeness:
    """Score a take as a probe, against its speaker and the best of the others."""

    def score(snapshot: Snapshot) -> Likeness:
        if snapshot.gallery is None or (row := snapshot.rows.get(name)) is None:
            return Likeness()
        evidence = snapshot.gallery.compare(take, top=1, claimed=row)
        if row not in (rows := evidence.rows.tolist()):
            return Likeness()
        own, best = rows.index(row), evidence.voice.argmax()
        words = evidence.phrase if evidence.fit is None else evidence.fit
        is_unlike = evidence.voice[own] < _STRANGE_VOICE
        is_unlike |= words is not None and words[own] < _OTHER_WORDS
        bar = max(evidence.voice[own], _STRANGE_VOICE) + _CLEARLY_BETTER
        rival = snapshot.names[rows[best]] if evidence.voice[best] > bar else None
        return Likeness(bool(is_unlike), rival)

    return roster.consult(score)
