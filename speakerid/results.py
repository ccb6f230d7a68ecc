"""What a bank answers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Candidate:
    """One enrolled speaker as an explanation of a probe."""

    name: str
    score: float
    """How alike the voices are, in standard deviations above an impostor."""
    phrase_score: float | None
    """Below zero, the words are not this speaker's. None if the recipe ignores the words."""
    verified: bool
    """What `verify` would say of this speaker at its default false-accept rate."""


@dataclass(frozen=True)
class Identification:
    """Who spoke. True if somebody was accepted."""

    speaker: str | None
    candidates: list[Candidate]
    """Best first. Kept after a rejection, and empty only when there was nothing to score."""
    reason: str | None
    """Why nobody was accepted."""
    start: float | None = None
    """When the speech that was scored starts, in seconds. None when there was nothing to score."""
    end: float | None = None

    def __bool__(self) -> bool:
        return self.speaker is not None


@dataclass(frozen=True)
class Verification:
    """Whether the claimed speaker spoke. True if they were accepted."""

    name: str
    accepted: bool
    score: float | None
    """As `Candidate.score`. None when there was nothing to score."""
    phrase_score: float | None
    reason: str | None
    """Why the claim was not accepted."""
    start: float | None = None
    """When the speech that was scored starts, in seconds. None when there was nothing to score."""
    end: float | None = None

    def __bool__(self) -> bool:
        return self.accepted


@dataclass(frozen=True)
class Event:
    """A phrase that a listener heard."""

    speaker: str
    start: float
    """In seconds from the start of the stream."""
    end: float
    score: float
    """As `Candidate.score`."""
    phrase_score: float
    reason: str | None = None
    """Why `speaker`, the nearest, was refused. Only a listener with `rejections` gives any."""


@dataclass(frozen=True)
class Take:
    """One take that a bank holds."""

    id: str
    """For `remove_take`. It never changes."""
    seconds: float | None
    """Of speech. None if the recipe's features do not show it."""
    snr: float | None
    """The speech's level above the noise, in dB. None if the recipe does not keep it."""


@dataclass(frozen=True)
class TakeFeedback:
    """What became of one recording that was offered for enrolment."""

    recording: str
    """Its file name, or "take 2" for the second of those without one. Each saying of a
    phrase that one recording repeats has its own: "take 2, part 3"."""
    used: bool
    problems: tuple[str, ...] = ()
    detail: str | None = None
    """Why the take was unreadable, who else has it, or whom it sounds like."""

    def __str__(self) -> str:
        problems = ", ".join(self.problems) or "good"
        if self.detail:
            problems = (
                self.detail if self.problems == ("unreadable",) else f"{problems}; {self.detail}"
            )
        return f"{self.recording}: {problems} ({'used' if self.used else 'not used'})"


@dataclass(frozen=True)
class Enrolment:
    """What became of one speaker's recordings."""

    name: str
    enrolled: bool
    """False if no take was usable, or a replacement had an unreadable one. Nothing about this name
    has then changed."""
    takes: list[TakeFeedback]
    """In the order given."""
    total_takes: int
    """How many takes the bank now holds of this speaker."""
    more_takes_advised: bool
