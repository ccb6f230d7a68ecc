"""Listening to a stream: samples in, and a message out for each phrase."""

from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
from fastapi import APIRouter, HTTPException, WebSocket, WebSocketDisconnect

from speakerid import decision
from speakerid.errors import AudioError
from speakerid.service.errors import Refusal
from speakerid.service.guard import SUBPROTOCOL
from speakerid.service.lanes import Lane
from speakerid.service.patience import Patience
from speakerid.service.recogniser import Recogniser
from speakerid.service.slots import Slots
from speakerid.service.visits import Visit

PATH = "/listen"
_END = "end"


class _Options(msgspec.Struct, forbid_unknown_fields=True):
    rate: int = 16000
    false_accept_rate: float = decision.LISTEN_RATE
    rejections: bool = False


def add_route(router: APIRouter, recogniser: Recogniser, slots: Slots, *, timeout: float) -> None:
    """Add the WebSocket."""
    listening = Lane(threads=2)  # Its own, so that events do not queue behind uploads.

    @router.websocket(PATH)
    async def listen(socket: WebSocket) -> None:
        # Refusals follow the handshake, since a browser hides the cause of one that fails.
        await socket.accept(SUBPROTOCOL if SUBPROTOCOL in socket.scope["subprotocols"] else None)
        visit, options = Visit.of(socket.scope), _read_options(socket)
        with suppress(WebSocketDisconnect):
            async with slots.hold():
                hear = await listening.run(partial(recogniser.listen, visit, **options))
                async for chunk in _chunks(socket, timeout):
                    try:
                        messages = await listening.run(partial(hear, chunk))
                    except AudioError as error:
                        messages = [Refusal(str(error))]
                    for message in messages:
                        await socket.send_text(msgspec.json.encode(message).decode())
            await socket.close()


def _read_options(socket: WebSocket) -> dict[str, Any]:
    given = socket.query_params
    if len(given.multi_items()) > len(given):
        raise HTTPException(422, "give each field one at a time")
    try:
        return msgspec.structs.asdict(msgspec.convert(dict(given), _Options, strict=False))
    except msgspec.ValidationError as error:
        wanted = ", ".join(_Options.__struct_fields__)
        raise HTTPException(422, f"{error}; this route takes {wanted}") from None


async def _chunks(socket: WebSocket, timeout: float) -> AsyncIterator[bytes | None]:
    """Yield the samples as they come, and None at the client's word that there are no more."""
    patience = Patience(timeout)
    while message := await patience.wait_for(socket.receive):
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        if message.get("bytes") is not None:
            yield message["bytes"]
        elif message["text"] == _END:
            yield None
            return
        else:
            raise HTTPException(422, f"send samples as binary messages, and then the text {_END!r}")
    raise HTTPException(408, f"the stream was idle, or crawled, for {timeout:g} s")
