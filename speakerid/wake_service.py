"""A Wyoming wake-word service, which tells Home Assistant who said their phrase."""

import asyncio
import contextlib
import socket
from importlib.metadata import version
from typing import cast

from wyoming.audio import AudioChunk, AudioChunkConverter, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import Event, async_read_event, async_write_event
from wyoming.info import Attribution, Describe, Info, WakeModel, WakeProgram
from wyoming.ping import Ping, Pong
from wyoming.wake import Detect, Detection, NotDetected

from speakerid import results
from speakerid.bank import SpeakerBank
from speakerid.bank.listener import Listener
from speakerid.errors import AudioError, SpeakerIdError

WAKE_WORD = "pass_phrase"
"""The one model on offer, which stands for everyone's phrase, so that no name is given away."""

MAX_CONNECTIONS = 64
IDLE_SECONDS = 300
_MAX_EVENT_BYTES = 2**20


async def serve(bank: SpeakerBank, listening: socket.socket, *, false_accept_rate: float) -> None:
    """Answer on a listening socket until cancelled."""
    room = asyncio.Semaphore(MAX_CONNECTIONS)

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # Python 3.11 prints a traceback for each connection that a shutdown cancels.
        endings = OSError, EOFError, asyncio.CancelledError
        with contextlib.closing(writer), contextlib.suppress(*endings):
            if room.locked():
                refusal = Error(f"there are {MAX_CONNECTIONS} connections already")
                await async_write_event(refusal.event(), writer)
                return
            async with room:
                await _converse(_Session(bank, false_accept_rate), reader, writer)

    async with await asyncio.start_server(converse, sock=listening) as server:
        await server.serve_forever()


async def _converse(
    session: "_Session", reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    bounded = cast(asyncio.StreamReader, _BoundedReader(reader))
    try:
        while True:
            async with asyncio.timeout(IDLE_SECONDS):
                if (event := await async_read_event(bounded)) is None:
                    return
                # In a thread, since a bank may wait for a writer.
                for answer in await asyncio.to_thread(session.answer, event):
                    await async_write_event(answer, writer)
    except SpeakerIdError as error:
        await async_write_event(Error(str(error)).event(), writer)
    # The protocol's library checks no field, so a missing or mistyped one comes out as these.
    except (AttributeError, KeyError, TypeError) as error:
        await async_write_event(Error(f"the event is malformed ({error!r})").event(), writer)


class _BoundedReader:
    """Refuses an event that announces more than a few seconds of audio could need."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self._reader = reader
        self.readline = reader.readline

    async def readexactly(self, size: int) -> bytes:
        if size > _MAX_EVENT_BYTES:
            raise AudioError(f"an event may hold at most {_MAX_EVENT_BYTES:,} bytes; got {size:,}")
        return await self._reader.readexactly(size)


class _Session:
    """One client's streams, one after another."""

    def __init__(self, bank: SpeakerBank, false_accept_rate: float) -> None:
        self._bank, self._false_accept_rate = bank, false_accept_rate
        self._request = Detect()
        self._listener: Listener | None = None
        self._detected = False
        self._samples = 0
        self._timestamp = 0  # of the last chunk, in milliseconds

    def answer(self, event: Event) -> list[Event]:
        if AudioChunk.is_type(event.type):
            return self._hear(AudioChunk.from_event(event))
        if AudioStart.is_type(event.type):
            self._listener = None
        elif AudioStop.is_type(event.type):
            return self._stop()
        elif Detect.is_type(event.type):
            self._request = Detect.from_event(event)
        elif Describe.is_type(event.type):
            return [_info().event()]
        elif Ping.is_type(event.type):
            return [Pong(Ping.from_event(event).text).event()]
        return []

    def _hear(self, chunk: AudioChunk) -> list[Event]:
        if chunk.width not in (1, 2, 3, 4) or chunk.channels not in (1, 2):
            raise AudioError("audio must have 1 or 2 channels, and samples of 1 to 4 bytes")
        if len(chunk.audio) % (chunk.width * chunk.channels):
            raise AudioError(f"a chunk must hold whole samples; got {len(chunk.audio):,} bytes")
        if self._listener is None or self._listener.rate != chunk.rate:
            rate = self._false_accept_rate
            self._listener = self._bank.listen(rate=chunk.rate, false_accept_rate=rate)
            self._detected, self._samples = False, 0
        self._timestamp = chunk.timestamp or 1000 * self._samples // self._listener.rate
        self._samples += chunk.samples
        mono = AudioChunkConverter(width=2, channels=1).convert(chunk)
        return self._detections(self._listener.feed(mono.audio))

    def _stop(self) -> list[Event]:
        detections = self._detections(self._listener.flush() if self._listener else [])
        detected, self._listener, self._detected = self._detected, None, False
        return detections if detected else [NotDetected(self._request.context).event()]

    def _detections(self, heard: list[results.Event]) -> list[Event]:
        names = self._request.names
        if not heard or (names and WAKE_WORD not in names):
            return []
        self._detected = True
        context = self._request.context
        return [
            Detection(WAKE_WORD, self._timestamp, one.speaker, context).event() for one in heard
        ]


def _info() -> Info:
    maker, release = Attribution(name="speakerid", url=""), version("speakerid")
    model = WakeModel(WAKE_WORD, maker, True, "Pass-phrase", release, languages=[], phrase=None)
    about = "Wakes when an enrolled person says their phrase"
    return Info(wake=[WakeProgram("speakerid", maker, True, about, release, models=[model])])
