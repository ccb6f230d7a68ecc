"""What an operator's tools ask."""

from dataclasses import dataclass

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import PlainTextResponse

from speakerid.bank import SpeakerBank
from speakerid.errors import BankError
from speakerid.service.lanes import Lane
from speakerid.service.metrics import MEDIA_TYPE, Metrics
from speakerid.service.slots import Slots


@dataclass(frozen=True)
class Health:
    """The service is up, and can read its bank."""

    status: str


def add_routes(router: APIRouter, bank: SpeakerBank, slots: Slots, metrics: Metrics) -> None:
    """Add /health and /metrics."""
    watching = Lane(threads=1)  # Its own, so that a busy service does not look dead.

    def read_bank() -> None:
        if bank.path and not bank.path.exists():  # An open file stays readable.
            raise BankError(f"{bank.path}: it has been moved or deleted")
        len(bank)

    @router.head("/health", include_in_schema=False)
    @router.get("/health", openapi_extra={"security": []})
    async def health() -> Health:
        """Say whether the bank can be read. It needs no token."""
        try:
            await watching.run(read_bank)
        except BankError as error:
            raise HTTPException(503, "the bank cannot be read; the log has the cause") from error
        return Health("ok")

    @router.get("/metrics", response_class=PlainTextResponse)
    async def read_metrics() -> Response:
        """Give counts and latencies, over all workers, in Prometheus's text format."""
        text = await watching.run(lambda: metrics.report(speakers=len(bank), streams=slots.taken))
        return Response(text, media_type=MEDIA_TYPE)
