"""A bank's answers, as far as the caller's token and the budget of guesses allow."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TypeVar

from starlette.exceptions import HTTPException

from speakerid import decision
from speakerid.audio import Recording
from speakerid.bank import SpeakerBank
from speakerid.errors import UnknownSpeakerError
from speakerid.names import clean_name
from speakerid.results import Identification, Verification
from speakerid.service.errors import Refusal
from speakerid.service.guesses import Guesses
from speakerid.service.metrics import Metrics
from speakerid.service.tokens import Role
from speakerid.service.visits import Visit

NOT_RECOGNISED = "not recognised"
"""What a recognise token is told of any rejected voice, lest it guess words and voice in turn."""

Answer = TypeVar("Answer", Identification, Verification)


@dataclass(frozen=True)
class Heard:
    """A phrase in a stream. Times are in seconds from the stream's start."""

    speaker: str | None
    start: float
    end: float
    score: float | None
    phrase_score: float | None
    reason: str | None
    """Why nobody was accepted."""


class Recogniser:
    """Its methods block, and threads may share one."""

    def __init__(self, bank: SpeakerBank, guesses: Guesses, metrics: Metrics) -> None:
        self._bank, self._guesses, self._metrics = bank, guesses, metrics

    def identify(
        self, visit: Visit, recording: Recording, *, top: int, false_accept_rate: float
    ) -> Identification:
        """As the bank's, and a try at the nearest speaker."""
        is_loosened = _check_rate(visit, false_accept_rate, default=decision.IDENTIFY_RATE)
        is_blind = visit.role is not Role.FULL
        self._guesses.check(visit.client)
        answer = self._bank.identify(
            recording, top=min(top, 1) if is_blind else top, false_accept_rate=false_accept_rate
        )
        if not answer.candidates:
            self._count(visit, answer.reason)
            return answer
        best, *others = answer.candidates
        shown = self._judge(
            visit,
            best.name,
            [other.name for other in others],
            reason=answer.reason,
            is_verified=best.verified,
            is_loosened=is_loosened,
        )
        if is_blind:
            return _blind(replace(answer, candidates=[]))
        return replace(answer, candidates=[best, *(one for one in others if one.name in shown)])

    def verify(
        self, visit: Visit, name: str, recording: Recording, *, false_accept_rate: float
    ) -> Verification:
        """As the bank's, and a try at the named speaker."""
        is_loosened = _check_rate(visit, false_accept_rate, default=decision.VERIFY_RATE)
        is_blind, name = visit.role is not Role.FULL, clean_name(name)
        self._guesses.check(visit.client, name)
        try:
            answer = self._bank.verify(name, recording, false_accept_rate=false_accept_rate)
        except UnknownSpeakerError:
            if not is_blind:
                raise
            answer = self._verify_nobody(name, recording)
        if answer.score is None:
            self._count(visit, answer.reason)
            return answer
        is_verified = answer.score >= decision.voice_threshold(decision.VERIFY_RATE)
        self._judge(
            visit, name, reason=answer.reason, is_verified=is_verified, is_loosened=is_loosened
        )
        if is_blind:
            return _blind(replace(answer, score=None, phrase_score=None))
        return answer

    def listen(
        self, visit: Visit, *, rate: int, false_accept_rate: float, rejections: bool
    ) -> Callable[[bytes | None], list[Heard | Refusal]]:
        """Return a function from samples, or None at their end, to what the client is told.

        Each phrase is a try at the nearest speaker. Without that, a stream would be free guesses.
        """
        is_loosened = _check_rate(visit, false_accept_rate, default=decision.LISTEN_RATE)
        is_blind = visit.role is not Role.FULL
        listener = self._bank.listen(
            rate=rate, false_accept_rate=false_accept_rate, rejections=True
        )

        def tell(chunk: bytes | None) -> Iterator[Heard | Refusal]:
            for event in listener.flush() if chunk is None else listener.feed(chunk):
                reason = event.reason
                is_verified = event.score >= decision.voice_threshold(decision.VERIFY_RATE)
                try:
                    self._judge(
                        visit,
                        event.speaker,
                        reason=reason,
                        is_verified=is_verified,
                        is_loosened=is_loosened,
                    )
                except HTTPException as wait:  # The stream goes on, for the other speakers.
                    yield Refusal(wait.detail)
                    continue
                if not reason or (rejections and not is_blind):
                    heard = replace(
                        Heard(**asdict(event)), speaker=None if reason else event.speaker
                    )
                    yield replace(heard, score=None, phrase_score=None) if is_blind else heard

        return lambda chunk: list(tell(chunk))

    def _verify_nobody(self, name: str, recording: Recording) -> Verification:
        """Refuse as an enrolled name would, since a 404 would let the names be listed by trying."""
        nearest = self._bank.identify(recording, top=1)
        if not nearest.candidates:
            return Verification(name, False, None, None, nearest.reason)
        return Verification(name, False, 0.0, None, decision.UNKNOWN_VOICE)

    def _judge(
        self,
        visit: Visit,
        name: str,
        runners_up: Sequence[str] = (),
        *,
        reason: str | None,
        is_verified: bool,
        is_loosened: bool,
    ) -> set[str]:
        """Settle a try with the budget, and return the runners-up that may be shown."""
        # Any voice passes at a loose enough rate, which must neither be free nor clear the count.
        if reason or (is_loosened and not is_verified):
            shown = self._guesses.charge(visit.client, name, runners_up)
        else:
            shown = self._guesses.allow(visit.client, name, runners_up)
            if is_verified:
                self._guesses.forgive(visit.client, name)
        self._count(visit, reason)
        return shown

    def _count(self, visit: Visit, reason: str | None) -> None:
        visit.decision = reason or "accepted"
        self._metrics.decisions.labels(visit.path, visit.decision).inc()


def _blind(answer: Answer) -> Answer:
    """Where a phrase was found would tell that the words were right."""
    return answer if answer else replace(answer, reason=NOT_RECOGNISED, start=None, end=None)


def _check_rate(visit: Visit, false_accept_rate: float, *, default: float) -> bool:
    """Say whether the rate is looser than the route's default, as only the full token may ask."""
    is_loosened = false_accept_rate > default
    if is_loosened and visit.role is not Role.FULL:
        raise HTTPException(403, f"this token cannot raise false_accept_rate above {default}")
    return is_loosened
