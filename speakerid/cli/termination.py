"""Ending on SIGTERM as tidily as on Ctrl-C."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Terminated(SystemExit):
    """Unwinds the stack. An event loop would log any other kind of exception, and go on."""


@contextmanager
def tidy_termination() -> Iterator[None]:
    """Let temporary folders be deleted before SIGTERM ends the process."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, _unwind)
    try:
        yield
    except _Terminated:
        signal.raise_signal(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _unwind(*_: object) -> None:
    import multiprocessing

    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # Workers would go on writing into the folders that are being deleted.
    for worker in multiprocessing.active_children():
        worker.terminate()
        worker.join()
    raise _Terminated
