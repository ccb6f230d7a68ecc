"""Trying a drawn bank through SpeakerBank, as a user's code would, and the rates that follow."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speakerid import decision
from speakerid.audio import Recording
from speakerid.bank import SpeakerBank
from speakerid.errors import EnrolmentError
from speakerid.experiments.scenarios.sites import Draw
from speakerid.experiments.spec import System
from speakerid.experiments.trials import new_bank
from speakerid.reporting.metrics import Estimate, proportion

STRICT_RATE = 0.001


class Outcome(NamedTuple):
    """One bank's answers. A score is -inf if there was none, or if the words were refused."""

    size: int
    targets: NDArray[np.float64]
    impostors: NDArray[np.float64]
    named: NDArray[np.bool_]
    """For each outsider's probe, whether `identify` gave a name."""
    told_wrong_phrase: NDArray[np.bool_]


@dataclass(frozen=True)
class Rates:
    """Shares from 0 to 1, pooled over banks. The intervals resample banks."""

    banks: int
    true_speakers_accepted: Estimate
    impostors_accepted: Estimate
    impostors_accepted_strictly: Estimate
    """At a false-accept rate of 0.1%."""
    strangers_named: Estimate
    strangers_told_wrong_phrase: Estimate


def try_draw(system: System, drawn: Draw) -> list[Outcome]:
    """Return the bank's outcome, or one for each size of a bank that grows."""
    probes = [attempt.clip.audio() for attempt in drawn.attempts]
    takes = [(name, [clip.audio() for clip in clips]) for name, clips in drawn.takes.items()]
    first = drawn.grows_from or len(takes)
    with new_bank(system, None) as bank:
        bank.enroll_many(dict(takes[:first]))
        outcomes = [_try(bank, drawn, probes, first)]
        for size, (name, recordings) in enumerate(takes[first:], first + 1):
            with contextlib.suppress(EnrolmentError):
                bank.enroll(name, recordings)
            outcomes.append(_try(bank, drawn, probes, size))
        return outcomes


def measure(outcomes: Sequence[Outcome]) -> Rates:
    """Pool the outcomes of one scenario."""
    _, targets, impostors, named, told = zip(*outcomes, strict=True)
    return Rates(
        banks=len(outcomes),
        true_speakers_accepted=accepted(targets, decision.VERIFY_RATE),
        impostors_accepted=accepted(impostors, decision.VERIFY_RATE),
        impostors_accepted_strictly=accepted(impostors, STRICT_RATE),
        strangers_named=_share(named),
        strangers_told_wrong_phrase=_share(told),
    )


def accepted(banks: Sequence[NDArray[np.float64]], false_accept_rate: float) -> Estimate:
    """Return the share of these scores that `verify` accepts at a promised rate."""
    return _share([scores >= decision.voice_threshold(false_accept_rate) for scores in banks])


def _share(banks: Sequence[NDArray[np.bool_]]) -> Estimate:
    tried = [events for events in banks if len(events)] or [np.zeros(1, bool)]
    return proportion([e.sum() for e in tried], range(len(tried)), [len(e) for e in tried])


def _try(bank: SpeakerBank, drawn: Draw, probes: Sequence[Recording], size: int) -> Outcome:
    targets, impostors, named, told = [], [], [], []
    enrolled = set(bank.speakers)
    for (_, speaker, claims), probe in zip(drawn.attempts, probes, strict=True):
        found = bank.identify(probe, top=len(enrolled))
        scores = {
            one.name: one.score
            for one in found.candidates
            if not decision.refusal(one.score, one.phrase_score, -np.inf)
        }
        if speaker in claims:
            targets.append(scores.get(speaker, -np.inf))
        elif found.candidates:  # Silence is no attempt, and would flatter the rates.
            impostors += [scores.get(name, -np.inf) for name in claims if name in enrolled]
            named.append(bool(found))
            told.append(found.reason == decision.WRONG_PHRASE)
    return Outcome(size, *map(np.array, (targets, impostors, named, told)))
