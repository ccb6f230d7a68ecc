"""The service under 32 clients. The voices are synthetic."""

import collections
import http.client
import itertools
import os
import re
import selectors
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import httpx
import pytest

from speakerid import SpeakerBank
from tests.service.serving import serving, wav

CLIENTS = 32
SPEAKERS = 200
PROBES = 32
# All the clients have one address, so one rejected probe that each sends would make them wait.
UNLIMITED = "--no-limit-rejections"


@pytest.fixture
def bank_path(tmp_path):
    with SpeakerBank(tmp_path / "bank.db") as bank:
        bank.enroll_many({str(v): [wav(v, take) for take in range(3)] for v in range(SPEAKERS)})
    return tmp_path / "bank.db"


@contextmanager
def on_cores(count):
    """Confine this thread, and the threads and processes that it starts, where the system can."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[:count])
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


def crowd_identifies(url, token, probes):
    """Return a function that sends each probe once from each client, and gives the statuses.

    The clients share the server's cores, so they are bare sockets on one thread.
    """
    address, requests = httpx.URL(url), []
    for probe in probes:
        method, path, body, headers = encoded("/identify", token, {"file": probe})
        lines = [f"{method} {path} HTTP/1.1", "Host: x", *map(": ".join, headers.items()), "", ""]
        requests.append("\r\n".join(lines).encode() + body)

    def send_all():
        waiting, statuses = requests * CLIENTS, set()
        with selectors.DefaultSelector() as clients:

            def send_next(connection=None):
                connection = connection or socket.create_connection((address.host, address.port))
                connection.sendall(waiting.pop())
                clients.register(connection, selectors.EVENT_READ, bytearray())

            for _ in range(CLIENTS):
                send_next()
            while clients.get_map():
                for (connection, _, _, answer), _ in clients.select():
                    received = connection.recv(2**16)
                    assert received, "the server closed the connection"
                    answer += received
                    head, _, body = answer.partition(b"\r\n\r\n")
                    if not body or len(body) < int(re.search(rb"content-length: (\d+)", head)[1]):
                        continue
                    statuses.add(int(head[9:12]))
                    clients.unregister(connection)
                    if not waiting or b"connection: close" in head.lower():
                        connection = connection.close()
                    if waiting:
                        send_next(connection)
        return statuses

    return send_all


def test_rate_of_identifications(race, bank_path):
    probes = [wav(voice) for voice in range(PROBES)]
    label = f"{PROBES * CLIENTS:,} identifications among {SPEAKERS} speakers"
    with ExitStack() as stack:

        def server(cores, *options):
            with on_cores(cores):
                running = serving(bank_path, UNLIMITED, *options, stderr=subprocess.DEVNULL)
                _, url, token = stack.enter_context(running)
            return crowd_identifies(url, token, probes)

        confined, lone, pair = server(1), server(2), server(2, "--workers=2")
        bank = stack.enter_context(SpeakerBank(bank_path))
        stack.enter_context(on_cores(2))
        outcome = race(
            f"{label}, over HTTP from two workers on two cores",
            pair,
            {
                "one worker on one core": confined,
                "one worker on two cores": lone,
                "in process": lambda: [bank.identify(probe) for probe in probes * CLIENTS],
            },
            targets={"one worker on one core": 1.7, "one worker on two cores": 1.7},
            rounds=2,
        )
    share = outcome.ratio("in process", "one worker on one core")
    race.note("One worker on one core", f"{share:.2f} of the in-process rate")
    assert all(outcome.results[side] == {200} for side in ("ours", "one worker on one core"))


def test_a_minute_of_mixed_load(race, bank_path):
    newcomers = itertools.count(SPEAKERS)
    with serving(bank_path, UNLIMITED, "--workers=2", "--log-format=none") as (_, url, token):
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
        f"A minute of {CLIENTS} clients and two workers",
        f"{statuses[201]:,} enrolments and {statuses[200]:,} identifications; "
        f"{statuses.total() - statuses[200] - statuses[201]} other answers; {lost} lost",
    )
    assert set(statuses) == {200, 201}
    assert lost == 0
