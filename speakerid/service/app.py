"""The application: routes, guard and page put together."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request, Response

from speakerid.bank import SpeakerBank
from speakerid.errors import SettingsError
from speakerid.service.errors import Refusal, answer_errors_as_json
from speakerid.service.fields import check_fields
from speakerid.service.guard import Guard
from speakerid.service.routes import add_routes

_PAGE = {
    "/": "index.html",
    **{f"/{name}": name for name in ("page.css", "page.js", "microphone.js", "capture.js")},
}
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class _Service(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Describe the token too. The guard checks it, as FastAPI would read the upload first."""
        description = super().openapi()
        description["components"]["securitySchemes"] = {
            "token": {"type": "http", "scheme": "bearer"}
        }
        description["security"] = [{"token": []}]
        return description


def check_token(token: str) -> None:
    """Refuse a token that a header could not carry."""
    if not (token and token.isascii() and token.isprintable() and " " not in token):
        raise SettingsError("a token must be ASCII letters, digits or punctuation, with no spaces")


def create_app(
    bank: SpeakerBank, *, token: str, max_upload_mb: int = 32, limit_rejections: bool = True
) -> FastAPI:
    """Return an ASGI application that serves the bank to whoever holds the token."""
    check_token(token)
    app = _Service(
        title="speakerid",
        summary="Enrol speakers by a pass-phrase, and recognise them.",
        version="1",
        # Both viewers load their scripts from other sites.
        docs_url=None,
        redoc_url=None,
        dependencies=[Depends(check_fields)],
        responses={"4XX": {"model": Refusal, "description": "The request is refused."}},
        generate_unique_id_function=lambda route: route.name,
    )
    add_routes(app.router, bank, limit_rejections=limit_rejections)
    for path, name in _PAGE.items():
        app.add_route(path, _page_file(name), include_in_schema=False)
    answer_errors_as_json(app)
    public = {*_PAGE, "/openapi.json"}
    app.add_middleware(Guard, token=token, max_upload_mb=max_upload_mb, public=public)
    return app


def _page_file(name: str) -> Callable[[Request], Awaitable[Response]]:
    file = Path(__file__).parent / "page" / name
    content = file.read_bytes()

    async def send(request: Request) -> Response:
        return Response(content, headers=_PAGE_HEADERS, media_type=_MEDIA_TYPES[file.suffix])

    return send
