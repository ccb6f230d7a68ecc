"""Running the application under Uvicorn, in one process or several, and stopping in good time."""

import asyncio
import multiprocessing
import os
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI
from threadpoolctl import threadpool_limits
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from uvicorn.supervisors import Multiprocess

from speakerid.bank import SpeakerBank
from speakerid.errors import SpeakerIdError
from speakerid.scratch import scratch_folder
from speakerid.service import metrics
from speakerid.service.app import create_app
from speakerid.service.ledger import Ledger
from speakerid.service.logs import LogFormat, log, start_logging

# Docker kills a container 10 s after it asks it to stop.
_GRACE_SECONDS = 6
_LAST_SECONDS = 8
_IDLE_SECONDS = 15
_LARGEST_MESSAGE = 2**20


@dataclass(frozen=True)
class Service:
    """All that a process needs to build the application."""

    bank_path: Path
    options: dict[str, Any]
    """For `create_app`."""
    log_format: LogFormat

    def build(self) -> FastAPI:
        """The bank is never closed: that would wait for a refit, and each change is saved."""
        return create_app(SpeakerBank(self.bank_path, create=False), **self.options)

    def shared(self, folder: Path, workers: int) -> "Service":
        """Return one worker's part: a share of the memory, and counts that all keep in `folder`."""
        os.environ[metrics.SHARED_FOLDER] = str(folder)
        ledger_path = folder / "ledger"
        Ledger(ledger_path).close()  # Made here, or the workers would race to.
        share = self.options["upload_memory_mb"] // workers
        options = self.options | {"ledger_path": ledger_path, "upload_memory_mb": share}
        return replace(self, options=options)

    def build_in_worker(self) -> FastAPI:
        """Set up a new process first."""
        start_logging(self.log_format)
        threadpool_limits(1)  # The other cores are the other workers'.
        threading.Thread(target=_stop_with_parent, daemon=True).start()
        try:
            return self.build()
        except SpeakerIdError as error:
            log.error("%s", error)
            raise SystemExit(uvicorn.config.STARTUP_FAILURE) from None


def run(service: Service, listener: socket.socket, *, workers: int, proxies: Sequence[str]) -> None:
    """Serve until a signal comes, which is raised again once the requests in hand are answered."""
    settings: dict[str, Any] = {
        "factory": True,
        "http": _Connection,
        "ws": WebSocketsSansIOProtocol,
        "ws_max_size": _LARGEST_MESSAGE,
        "ws_per_message_deflate": False,  # Audio hardly shrinks, and a small message could swell.
        "log_config": None,
        "access_log": False,
        # From anyone else, a forwarding header would buy a new address for each guess.
        "proxy_headers": bool(proxies),
        "forwarded_allow_ips": list(proxies),
        "timeout_graceful_shutdown": _GRACE_SECONDS,
        "timeout_worker_healthcheck": 60,  # It covers a worker's imports, on a loaded machine.
        "workers": workers,
    }
    if workers == 1:
        uvicorn.Server(uvicorn.Config(service.build, **settings)).run([listener])
        return
    with scratch_folder(Path(tempfile.gettempdir())) as folder:
        build = service.shared(folder, workers).build_in_worker
        # Connections that open together mostly go to one worker. Reopening spreads them out.
        config = uvicorn.Config(build, limit_connection_max_age=1, **settings)
        ending = _Supervisor(config, listener).supervise()
    signal.raise_signal(ending)


class _Connection(H11Protocol):
    """Uvicorn's own would wait for ever for the rest of a request's headers."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._idle = self.loop.call_later(_IDLE_SECONDS, self._close_if_idle)

    def on_response_complete(self) -> None:
        self._idle.cancel()
        self._idle = self.loop.call_later(_IDLE_SECONDS, self._close_if_idle)
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._idle.cancel()
        super().connection_lost(exc)

    def _close_if_idle(self) -> None:
        is_still_http = self.transport.get_protocol() is self
        if is_still_http and (self.cycle is None or self.cycle.response_complete):
            self.transport.close()


class _Supervisor(Multiprocess):
    """Uvicorn's, which replaces a worker that dies. This one ends as a lone process would."""

    def __init__(self, config: uvicorn.Config, listener: socket.socket) -> None:
        hang_up = getattr(signal, "SIGHUP", signal.SIGTERM)
        self._handlers = {s: signal.getsignal(s) for s in (signal.SIGINT, signal.SIGTERM, hang_up)}
        self._ending: int | None = None
        super().__init__(config, [listener])
        for number, handler in self._handlers.items():
            signal.signal(number, handler if handler is signal.SIG_IGN else self._stop)

    def supervise(self) -> int:
        """Run the workers, and return the signal that stopped them."""
        self.run()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        if self._ending is None:
            raise SpeakerIdError("a worker could not start; the log has the cause")
        return self._ending

    def terminate_all(self) -> None:
        self.sockets[0].close()  # New clients are refused, not left to wait for nobody.
        super().terminate_all()

    def _stop(self, number: int, _: object) -> None:
        self._ending = self._ending or number
        threading.Thread(target=self._see_them_out, daemon=True).start()

    def _see_them_out(self) -> None:
        self.should_exit.set()
        time.sleep(_LAST_SECONDS)
        for worker in self.processes:
            worker.process.kill()


def _stop_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
