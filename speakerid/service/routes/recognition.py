"""Saying who speaks."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile

from speakerid import decision
from speakerid.bank import SpeakerBank
from speakerid.results import Identification, Verification
from speakerid.service.lanes import Lane
from speakerid.service.recogniser import Recogniser
from speakerid.service.recordings import Reader
from speakerid.service.visits import Visit

PATHS = ("/identify", "/verify")


def add_routes(router: APIRouter, bank: SpeakerBank, recogniser: Recogniser, scoring: Lane) -> None:
    """Add the routes that a recognise token may use."""

    @router.post("/identify")
    async def identify(
        request: Request,
        response: Response,
        file: UploadFile,
        read: Reader,
        top: Annotated[int, Form()] = 5,
        false_accept_rate: Annotated[float, Form()] = decision.IDENTIFY_RATE,
    ) -> Identification:
        """Say who is speaking, or why nobody is accepted, with the best candidates."""

        def ask() -> Identification:
            visit, recording = Visit.of(request.scope), read(file)
            answer = recogniser.identify(
                visit, recording, top=top, false_accept_rate=false_accept_rate
            )
            if answer.candidates:
                _state_pass_mark(response, false_accept_rate, speakers=len(bank))
            return answer

        return await scoring.run(ask)

    @router.post("/verify")
    async def verify(
        request: Request,
        response: Response,
        name: Annotated[str, Form()],
        file: UploadFile,
        read: Reader,
        false_accept_rate: Annotated[float, Form()] = decision.VERIFY_RATE,
    ) -> Verification:
        """Say whether the named speaker is speaking. A rejection is also status 200."""

        def ask() -> Verification:
            visit, recording = Visit.of(request.scope), read(file)
            answer = recogniser.verify(visit, name, recording, false_accept_rate=false_accept_rate)
            if answer.score is not None:
                _state_pass_mark(response, false_accept_rate, speakers=1)
            return answer

        return await scoring.run(ask)


def _state_pass_mark(response: Response, false_accept_rate: float, *, speakers: int) -> None:
    mark = decision.voice_threshold(false_accept_rate, speakers=speakers)
    response.headers["Pass-Mark"] = repr(mark)
