"""One way to map a function over work: in this process, on every core, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from speakerid.errors import MissingExtraError, SettingsError, SpeakerIdError

Item = TypeVar("Item")
Result = TypeVar("Result")

TASKS_PER_WORKER = 4
"""How far the workers may run ahead of the caller. This bounds the memory of a map."""
CONNECT_SECONDS = 30


class WorkerError(SpeakerIdError):
    """The workers cannot be reached, or died before the work was done."""


@dataclass(frozen=True)
class Executor:
    """Runs tasks. Get one from `open_executor`."""

    workers: int = 1
    submit: Callable[[Callable[[], Any]], Any] | None = None
    """Starts a task and returns its future. None runs tasks in the caller."""

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield `function(item)` for each item, in order, taking items only as room frees up.

        The function, the items and the results must pickle: use a module-level function or a
        `functools.partial` of one. A cluster runs a task again if its worker dies.
        """
        if self.submit is None:
            yield from map(function, items)
            return
        futures = (self.submit(partial(function, item)) for item in items)
        running = deque(islice(futures, TASKS_PER_WORKER * self.workers))
        while running:
            result = running.popleft().result()
            running.extend(islice(futures, 1))
            yield result


@contextmanager
def open_executor(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Executor]:
    """Use `jobs` local processes (default: one for each core), or the Dask scheduler named.

    The caller and the workers keep BLAS on one thread, so results do not depend on where the work
    is done. A script that uses more than one job needs an `if __name__ == "__main__":` guard.
    """
    with threadpool_limits(1), _choose(jobs, scheduler) as executor:
        yield executor


def _choose(jobs: int | None, scheduler: str | None) -> AbstractContextManager[Executor]:
    if scheduler is not None:
        if jobs is not None:
            raise SettingsError("give jobs or a scheduler, not both: a cluster has its own size")
        return _on_cluster(scheduler)
    if jobs is not None and jobs < 1:
        raise SettingsError(f"jobs must be at least 1, not {jobs}")
    jobs = jobs or cpu_count()
    return nullcontext(Executor()) if jobs == 1 else _on_processes(jobs)


@contextmanager
def _on_processes(jobs: int) -> Iterator[Executor]:
    # Forking would copy locks that the caller's threads, such as a progress bar's, may hold.
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield Executor(jobs, pool.submit)
    except BrokenExecutor as error:
        raise WorkerError("a worker process died; if memory ran out, use fewer jobs") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    # Ctrl-C reaches every process in the terminal's group. Only the parent should comment.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # The variables reach libraries that load later, and the call those already loaded.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    threadpool_limits(1)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def _on_cluster(address: str) -> Iterator[Executor]:
    try:
        import distributed
    except ImportError as error:
        raise MissingExtraError.for_extra("dask", "a scheduler needs Dask") from error

    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WorkerError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError as error:
            raise WorkerError(f"the Dask scheduler at {address} has no workers") from error
        try:
            yield Executor(sum(client.nthreads().values()), partial(client.submit, pure=False))
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise WorkerError(f"the Dask cluster could not finish the work: {error}") from error
