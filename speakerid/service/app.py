"""The application: routes and middleware put together."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from starlette.routing import Route, WebSocketRoute

from speakerid.bank import SpeakerBank
from speakerid.service.errors import Refusal, let_errors_through
from speakerid.service.forms import StrictRoute
from speakerid.service.guard import Guard
from speakerid.service.guesses import Guesses, Unlimited
from speakerid.service.lanes import Lane
from speakerid.service.ledger import Ledger
from speakerid.service.metrics import Metrics
from speakerid.service.observer import Observer
from speakerid.service.recogniser import Recogniser
from speakerid.service.routes import listening, monitoring, page, recognition, speakers
from speakerid.service.slots import Slots
from speakerid.service.tokens import Role, Tokens
from speakerid.service.uploads import UploadLimits

SCORING_THREADS = 4
"""Few, to bound the memory that decoding takes."""


class _Service(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Describe the token too. The guard checks it, as FastAPI would read the upload first."""
        description = super().openapi()
        description["components"]["securitySchemes"] = {
            "token": {"type": "http", "scheme": "bearer"}
        }
        description["security"] = [{"token": []}]
        return description


def create_app(
    bank: SpeakerBank,
    *,
    token: str,
    recognise_tokens: Iterable[str] = (),
    metrics_token: str | None = None,
    max_upload_mb: int = 32,
    upload_memory_mb: int = 256,
    upload_timeout: float = 15,
    max_streams: int = 64,
    stream_timeout: float = 30,
    limit_rejections: bool = True,
    ledger_path: Path | None = None,
) -> FastAPI:
    """Return an ASGI application that serves the bank to whoever holds a token.

    There is always memory for one upload of the largest size. Applications with the same
    `ledger_path` share their counts of wrong tokens, rejected voices and open streams.
    """
    tokens = Tokens(token, recognise_tokens, metrics_token)
    bank.load_embedder()  # Or the first client would wait for it, and be shown its errors.
    ledger, metrics, scoring = Ledger(ledger_path), Metrics(), Lane(threads=SCORING_THREADS)
    guesses = Guesses(ledger) if limit_rejections else Unlimited(ledger)
    recogniser, slots = Recogniser(bank, guesses, metrics), Slots(ledger, max_streams)
    app = _Service(
        title="speakerid",
        summary="Enrol speakers by a pass-phrase, and recognise them.",
        version="1",
        # Both viewers load their scripts from other sites.
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"model": Refusal, "description": "The request is refused."}},
        generate_unique_id_function=lambda route: route.name,
    )
    app.router.route_class = StrictRoute
    recognition.add_routes(app.router, bank, recogniser, scoring)
    listening.add_route(app.router, recogniser, slots, timeout=stream_timeout)
    speakers.add_routes(app.router, bank, guesses, scoring)
    monitoring.add_routes(app.router, bank, slots, metrics)
    page.add_routes(app.router)
    let_errors_through(app)

    # A request meets these from the last to the first.
    app.add_middleware(
        UploadLimits,
        max_mb=max_upload_mb,
        memory_mb=max(upload_memory_mb, max_upload_mb),
        timeout=upload_timeout,
    )
    app.add_middleware(
        Guard,
        tokens=tokens,
        ledger=ledger,
        public={*page.PATHS, "/openapi.json", "/health"},
        granted={Role.RECOGNISE: [*recognition.PATHS, listening.PATH], Role.METRICS: ["/metrics"]},
    )
    paths = frozenset(
        route.path for route in app.routes if isinstance(route, Route | WebSocketRoute)
    )
    app.add_middleware(Observer, metrics=metrics, paths=paths)
    return app
