"""Looking after who is enrolled."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, UploadFile

from speakerid.bank import SpeakerBank
from speakerid.names import clean_name
from speakerid.results import Enrolment, Take, TakeFeedback
from speakerid.service.guesses import Guesses
from speakerid.service.lanes import Lane
from speakerid.service.recordings import Reader
from speakerid.service.visits import Visit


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
    """The name or the take that was erased."""

    removed: str


@dataclass(frozen=True)
class Takes:
    """What the bank holds of one speaker, oldest first."""

    takes: list[Take]


def add_routes(router: APIRouter, bank: SpeakerBank, guesses: Guesses, scoring: Lane) -> None:
    """Add the routes that need the full token."""
    changing = Lane(threads=2)

    @router.post("/review")
    async def review(
        files: list[UploadFile], read: Reader, name: Annotated[str | None, Form()] = None
    ) -> Review:
        """Give the feedback that enrolling the takes, or adding them to `name`, would."""
        return Review(await scoring.run(lambda: bank.review(map(read, files), name=name)))

    @router.post("/speakers", status_code=201)
    async def enroll(
        request: Request,
        name: Annotated[str, Form()],
        files: list[UploadFile],
        read: Reader,
        existing: Annotated[Literal["error", "add", "replace"], Form()] = "error",
    ) -> Enrolment:
        """Enrol a speaker from one or more takes. The answer comes once they are on disk."""

        def change() -> Enrolment:
            enrolment = bank.enroll(name, map(read, files), existing=existing)
            # New takes are the cure for being rejected, so their speaker may try them at once.
            if any(take.used for take in enrolment.takes):
                guesses.forgive(Visit.of(request.scope).client, enrolment.name)
            return enrolment

        return await changing.run(change)

    @router.get("/speakers")
    async def list_speakers() -> Speakers:
        """List everyone who is enrolled."""
        counts = await scoring.run(lambda: bank.take_counts)
        return Speakers([Speaker(name, takes) for name, takes in counts.items()])

    # The name is not part of the path, where clients would rewrite "a/b" and "..".
    @router.delete("/speakers")
    async def remove(name: str) -> Removal:
        """Erase a speaker, and all that the bank learnt from them."""
        await changing.run(lambda: bank.remove(name))
        return Removal(clean_name(name))

    @router.get("/takes")
    async def list_takes(name: str) -> Takes:
        """List a speaker's takes."""
        return Takes(await scoring.run(lambda: bank.takes(name)))

    @router.delete("/takes")
    async def remove_take(name: str, id: str) -> Removal:
        """Erase one take, unless it is the speaker's last."""
        await changing.run(lambda: bank.remove_take(name, id))
        return Removal(id)
