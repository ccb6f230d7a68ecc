"""Reading a request's fields: in memory, as UTF-8, and with none that its route would ignore."""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any
from urllib.parse import unquote_to_bytes

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import FormData, ImmutableMultiDict
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

_UPLOADS = ("file", "files")
_CUT_SHORT = "the form was cut short, before its closing boundary"


class StrictRoute(APIRoute):
    """A route that takes a POST's fields from a multipart form, and others' from the URL."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        parts = self.dependant, *self.dependant.dependencies
        known = [field.name for part in parts for field in (*part.body_params, *part.query_params)]

        async def check_and_handle(request: Request) -> Response:
            if request.method != "POST":
                _check_text("the URL", unquote_to_bytes(request.scope["query_string"]))
                _check_fields(request.query_params, known)
                return await handle(request)
            if request.query_params:
                raise HTTPException(
                    422, f"send {', '.join(known)} as a multipart form, not in the URL"
                )
            form = await _read_form(request)
            _check_fields(form, known)
            return await handle(_ReadRequest(request, form))

        return check_and_handle


class _Parser(MultiPartParser):
    """Starlette's own would write audio to disk, read bad text as Latin-1, and pass half a form."""

    spool_max_size = 0  # no limit
    is_whole = False

    def on_part_end(self) -> None:
        _check_text(self._current_part.field_name[:40], self._current_part.data)
        super().on_part_end()

    def on_end(self) -> None:
        self.is_whole = True


class _ReadRequest(Request):
    """Hands FastAPI a form that has been read already."""

    def __init__(self, request: Request, form: FormData) -> None:
        super().__init__(request.scope, request.receive)
        self._form = form


async def _read_form(request: Request) -> FormData:
    try:
        if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            return await request.form()  # It can hold no file, which the route will ask for.
        parser = _Parser(request.headers, request.stream())
        form = await parser.parse()
    except MultiPartException as error:
        raise HTTPException(400, error.message) from None
    except ClientDisconnect:
        raise HTTPException(400, _CUT_SHORT) from None
    if not parser.is_whole:
        raise HTTPException(400, _CUT_SHORT)
    return form


def _check_text(what: str, text: bytes | bytearray) -> None:
    try:
        text.decode()
    except UnicodeDecodeError as error:
        byte = f"0x{text[error.start]:02X}"
        raise HTTPException(
            422, f"{what}: it is not UTF-8 (at the byte {byte}); make your client send UTF-8"
        ) from None


def _check_fields(given: ImmutableMultiDict[str, Any], known: Sequence[str]) -> None:
    """A mistyped false_accept_rate must not pass unseen."""
    for name, value in given.items():
        if name not in known:
            wanted = ", ".join(known) or "none"
            raise HTTPException(422, f"there is no field {name[:40]!r}; this route takes {wanted}")
        if name != "files" and len(given.getlist(name)) > 1:
            raise HTTPException(422, f"{name}: give one at a time")
        if name in _UPLOADS and isinstance(value, str):
            raise HTTPException(422, f"{name}: upload a file, as with curl -F {name}=@take.wav")
