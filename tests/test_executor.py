import itertools
import os
import signal
import socket
import sys
from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from speakerid import executor as executor_module
from speakerid.errors import AudioError, MissingExtraError, SettingsError
from speakerid.executor import TASKS_PER_WORKER, WorkerError, open_executor
from tests.cluster import local_cluster


@pytest.fixture(scope="module")
def scheduler():
    with local_cluster() as (address, _):
        yield address


@pytest.fixture(scope="module", params=["one process", "two processes", "cluster"])
def executor(request):
    if request.param == "cluster":
        options = {"scheduler": request.getfixturevalue("scheduler")}
    else:
        options = {"jobs": 1 if request.param == "one process" else 2}
    with open_executor(**options) as opened:
        yield opened


def refuse_three(number):
    if number == 3:
        raise AudioError("three.wav: empty")
    return number


def blas_threads(_):
    return {library["num_threads"] for library in threadpool_info()}


def die_once(marker, number):
    if number == 10 and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return number**2


def test_results_come_in_order(executor):
    assert list(executor.map(np.square, range(50))) == [n**2 for n in range(50)]
    assert list(executor.map(np.square, [])) == []


def test_items_arrive_as_they_are(executor):
    # Dask would take a tuple that starts with a function for a task.
    items = [(abs, -1), {"a": (abs, -2)}, "x", "x"]
    assert list(executor.map(repr, items)) == list(map(repr, items))


def test_an_endless_stream_is_read_only_a_little_ahead(executor):
    stream = itertools.count()
    assert list(itertools.islice(executor.map(abs, stream), 20)) == list(range(20))
    assert next(stream) <= 20 + TASKS_PER_WORKER * executor.workers


def test_a_workers_error_reaches_the_caller_as_itself(executor):
    with pytest.raises(AudioError, match=r"three\.wav: empty"):
        list(executor.map(refuse_three, range(6)))


def test_blas_has_one_thread(executor):
    assert list(executor.map(blas_threads, [0])) == [{1}]


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_callers_blas_has_one_thread_meanwhile(jobs):
    with threadpool_limits(2):
        before = blas_threads(0)
        with open_executor(jobs):
            assert blas_threads(0) == {1}
        assert blas_threads(0) == before


def test_a_cluster_redoes_the_work_of_a_killed_worker(scheduler, tmp_path):
    with open_executor(scheduler=scheduler) as executor:
        squares = list(executor.map(partial(die_once, tmp_path / "died"), range(30)))
    assert (tmp_path / "died").exists()
    assert squares == [n**2 for n in range(30)]


def test_a_killed_local_worker_is_an_error_and_not_a_hang(tmp_path):
    with pytest.raises(WorkerError, match="died"), open_executor(jobs=2) as executor:
        list(executor.map(partial(die_once, tmp_path / "died"), range(30)))


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(executor_module, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(WorkerError, match=address), open_executor(scheduler=address):
            pass


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(MissingExtraError, match=r"\[dask\]"), open_executor(scheduler="unused"):
        pass


@pytest.mark.parametrize("options", [{"jobs": 0}, {"jobs": 2, "scheduler": "unused"}])
def test_impossible_options_are_refused(options):
    with pytest.raises(SettingsError), open_executor(**options):
        pass
