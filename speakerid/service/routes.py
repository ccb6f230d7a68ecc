"""One route for each of a bank's verbs."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar

from anyio import CapacityLimiter
from anyio.to_thread import run_sync
from fastapi import APIRouter, Form, Request, UploadFile

from speakerid import decision
from speakerid.bank import SpeakerBank
from speakerid.names import clean_name
from speakerid.results import Enrolment, Identification, TakeFeedback, Verification
from speakerid.service.attempts import Attempts, client_key

VERIFY_REJECTIONS = 5
"""In a row for one name, within five minutes."""
IDENTIFY_REJECTIONS = 30
"""In a row from one client, within a minute."""
SCORING_THREADS = 4

Answer = TypeVar("Answer", Identification, Verification)


@dataclass(frozen=True)
class Speaker:
    """Someone who is enrolled."""

    name: str
    takes: int


@dataclass(frozen=True)
class Speakers:
    """Everyone who is enrolled, sorted by name."""

    speakers: list[Speaker]


@dataclass(frozen=True)
class Review:
    """What would become of each take, in the order given."""

    takes: list[TakeFeedback]


@dataclass(frozen=True)
class Removal:
    """Who was erased."""

    removed: str


def add_routes(router: APIRouter, bank: SpeakerBank, *, limit_rejections: bool) -> None:
    """Offer the bank's verbs. Each docstring below is that route's OpenAPI description."""
    # Few threads bound the memory that decoding takes, and changes that queue never block scoring.
    scoring, changing = CapacityLimiter(SCORING_THREADS), CapacityLimiter(2)
    claims = Attempts("rejected claims to this name", limit=VERIFY_REJECTIONS, seconds=300)
    strangers = Attempts("rejected voices", limit=IDENTIFY_REJECTIONS, seconds=60)

    def attempt(attempts: Attempts, key: str, ask: Callable[[], Answer]) -> Answer:
        attempts.check(key)
        answer = ask()
        if answer:
            attempts.forgive(key)
        elif limit_rejections and answer.reason in (decision.UNKNOWN_VOICE, decision.WRONG_PHRASE):
            attempts.fail(key)
        return answer

    @router.post("/identify")
    async def identify(
        request: Request,
        file: UploadFile,
        top: Annotated[int, Form()] = 5,
        false_accept_rate: Annotated[float, Form()] = decision.IDENTIFY_RATE,
    ) -> Identification:
        """Say who is speaking, or why nobody is accepted, with the best candidates."""

        def ask() -> Identification:
            return bank.identify(_named(file), top=top, false_accept_rate=false_accept_rate)

        return await run_sync(attempt, strangers, client_key(request.scope), ask, limiter=scoring)

    @router.post("/verify")
    async def verify(
        name: Annotated[str, Form()],
        file: UploadFile,
        false_accept_rate: Annotated[float, Form()] = decision.VERIFY_RATE,
    ) -> Verification:
        """Say whether the named speaker is speaking. A rejection is also status 200."""

        def ask() -> Verification:
            return bank.verify(name, _named(file), false_accept_rate=false_accept_rate)

        return await run_sync(attempt, claims, clean_name(name), ask, limiter=scoring)

    @router.post("/review")
    async def review(files: list[UploadFile]) -> Review:
        """Give the feedback on takes that enrolling would, and change nothing."""
        return Review(await run_sync(bank.review, map(_named, files), limiter=scoring))

    @router.post("/speakers", status_code=201)
    async def enroll(
        name: Annotated[str, Form()],
        files: list[UploadFile],
        existing: Annotated[Literal["error", "add", "replace"], Form()] = "error",
    ) -> Enrolment:
        """Enrol a speaker from one or more takes. The answer comes once they are on disk."""
        return await run_sync(
            lambda: bank.enroll(name, map(_named, files), existing=existing), limiter=changing
        )

    @router.get("/speakers")
    async def list_speakers() -> Speakers:
        """List everyone who is enrolled."""
        counts = await run_sync(lambda: bank.take_counts, limiter=scoring)
        return Speakers([Speaker(name, takes) for name, takes in counts.items()])

    # The name is not part of the path, where clients would rewrite "a/b" and "..".
    @router.delete("/speakers")
    async def remove(name: str) -> Removal:
        """Erase a speaker, and all that the bank learnt from them."""
        await run_sync(bank.remove, name, limiter=changing)
        return Removal(clean_name(name))


class _NamedBytes(io.BytesIO):
    name: str


def _named(upload: UploadFile) -> _NamedBytes:
    """Return the upload under the name that its sender knows, for messages alone."""
    recording = _NamedBytes(upload.file.read())
    recording.name = upload.filename or ""
    return recording
