"""Every refusal as JSON with its cause."""

from dataclasses import dataclass
from typing import NoReturn

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from speakerid.errors import (
    BankError,
    SpeakerExistsError,
    SpeakerIdError,
    UnknownSpeakerError,
    UnknownTakeError,
)

_STATUSES = {
    UnknownSpeakerError: 404,
    UnknownTakeError: 404,
    SpeakerExistsError: 409,
    BankError: 503,
}


@dataclass(frozen=True)
class Refusal:
    """The body of every answer that is not a success."""

    error: str


def refusal(error: Exception) -> JSONResponse:
    """Return the answer that an exception stands for."""
    status, message, headers = 500, "an internal error; the server's log has the details", None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        status = 422
        message = "; ".join(f"{_field(fault['loc'])}: {fault['msg']}" for fault in error.errors())
    elif isinstance(error, SpeakerIdError):
        status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 422)
        message = str(error)
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status, headers)


def let_errors_through(app: FastAPI) -> None:
    """Keep FastAPI from answering errors in its own way, so that they reach our middleware."""

    async def reraise(_: Request, error: Exception) -> NoReturn:
        raise error

    for kind in (HTTPException, RequestValidationError):
        app.add_exception_handler(kind, reraise)


def _field(location: tuple[str | int, ...]) -> str:
    return " ".join(map(str, location[1:] or location))
