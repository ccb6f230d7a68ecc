"""The service under 32 clients, with the server on one core. The voices are synthetic."""

import collections
import http.client
import itertools
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import httpx
import pytest

from speakerid import SpeakerBank
from tests.service.serving import serving, wav

CLIENTS = 32
SPEAKERS = 200
PROBES = 64
# All the clients have one address, so one rejected probe that each sends would make them wait.
UNLIMITED = "--no-limit-rejections"


@pytest.fixture
def bank_path(tmp_path):
    with SpeakerBank(tmp_path / "bank.db") as bank:
        bank.enroll_many({str(v): [wav(v, take) for take in range(3)] for v in range(SPEAKERS)})
    return tmp_path / "bank.db"


@contextmanager
def on_core(index):
    """Confine this thread, and the threads and processes that it starts, where the system can."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[index]])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def encoded(path, token, files, **fields):
    """Return a request that is ready to send, so that the clients cost little."""
    headers = {"Authorization": f"Bearer {token}"}
    request = httpx.Request("POST", path, headers=headers, data=fields, files=files)
    return "POST", path, request.read(), dict(request.headers)


def send_all(url, requests):
    """Return the statuses of one client's requests, sent over one connection."""
    address = httpx.URL(url)
    statuses = []
    with closing(http.client.HTTPConnection(address.host, address.port)) as connection:
        for request in requests:
            connection.request(*request)
            answer = connection.getresponse()
            answer.read()
            statuses.append(answer.status)
    return statuses


def test_rate_of_identifications(race, bank_path):
    probes = [wav(voice) for voice in range(16)]
    with ExitStack() as stack:
        with on_core(0):
            _, url, token = stack.enter_context(serving(bank_path, UNLIMITED))
        stack.enter_context(on_core(-1))
        bank = stack.enter_context(SpeakerBank(bank_path))
        requests = [encoded("/identify", token, {"file": probe}) for probe in probes]

        def over_http():
            with ThreadPoolExecutor(CLIENTS) as crowd:
                answers = crowd.map(lambda _: send_all(url, requests), range(CLIENTS))
                return set(itertools.chain.from_iterable(answers))

        outcome = race(
            f"{len(probes) * CLIENTS} identifications over HTTP among {SPEAKERS} speakers",
            over_http,
            {"in process": lambda: [bank.identify(probe) for probe in probes * CLIENTS]},
            targets={"in process": 0.5},
            rounds=3,
        )
    assert outcome.results["ours"] == {200}


def test_a_minute_of_mixed_load(race, bank_path):
    newcomers = itertools.count(SPEAKERS)
    with serving(bank_path, UNLIMITED) as (_, url, token):
        probes = [encoded("/identify", token, {"file": wav(voice)}) for voice in range(PROBES)]
        deadline = time.monotonic() + 60

        def requests():
            while time.monotonic() < deadline:
                voice = next(newcomers)
                takes = [("files", wav(voice, take)) for take in range(3)]
                yield encoded("/speakers", token, takes, name=str(voice))
                yield from (probes[(voice + step) % PROBES] for step in range(9))

        with ThreadPoolExecutor(CLIENTS) as crowd:
            answers = crowd.map(lambda _: send_all(url, requests()), range(CLIENTS))
            statuses = collections.Counter(itertools.chain.from_iterable(answers))

    with SpeakerBank(bank_path) as bank:
        lost = SPEAKERS + statuses[201] - len(bank)
    race.note(
        f"A minute of {CLIENTS} clients",
        f"{statuses[201]:,} enrolments and {statuses[200]:,} identifications; "
        f"{statuses.total() - statuses[200] - statuses[201]} other answers; {lost} lost",
    )
    assert set(statuses) == {200, 201}
    assert lost == 0
