"""The command, as real processes on loopback."""

import dataclasses
import json
import signal
import socket
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest
from click.testing import CliRunner

from speakerid import SpeakerBank
from speakerid.audio import load_audio
from speakerid.cli import main
from speakerid.service import server
from tests.network import graphs
from tests.service.calls import FULL, bearer, enroll, form, identify, samples, verify
from tests.service.serving import serving, serving_in_thread, wav
from tests.service.streams import exchange, stream


def takes(voice):
    return [("take.wav", wav(voice, take)) for take in range(2)]


def connect(url, token):
    """Each request opens a connection of its own, which any worker may take."""
    headers = bearer(token) | {"Connection": "close"}
    return httpx.Client(base_url=url, headers=headers, timeout=600, trust_env=False)


def workers_of(process):
    return [p for p in psutil.Process(process.pid).children() if "spawn_main" in p.cmdline()[-2]]


@contextmanager
def paused(worker):
    worker.suspend()
    try:
        yield
    finally:
        worker.resume()


def begin_upload(url, token, path, body, *, missing=0):
    """Return a connection on which the server has begun to read the body."""
    address = httpx.URL(url)
    connection = socket.create_connection((address.host, address.port), timeout=60)
    headers = bearer(token) | body["headers"] | {"Content-Length": len(body["content"])}
    lines = [f"POST {path} HTTP/1.1", "Host: x", "Expect: 100-continue"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    connection.sendall("\r\n".join([*lines, "", ""]).encode())
    assert connection.recv(999).startswith(b"HTTP/1.1 100")
    connection.sendall(body["content"][: len(body["content"]) - missing])
    return connection


def test_a_crowd_loses_nothing_and_the_defaults_are_safe(tmp_path, capfd):
    with serving(tmp_path / "bank.db") as (process, url, token), connect(url, token) as client:
        assert url.startswith("http://127.0.0.1:")
        assert len(token) >= 32
        with ThreadPoolExecutor(12) as crowd:
            answers = crowd.map(lambda voice: enroll(client, str(voice), *takes(voice)), range(12))
            assert {answer.status_code for answer in answers} == {201}

        # A forwarding header is the client's own word, so it buys no further guesses.
        guesses = [{"Authorization": "x", "X-Forwarded-For": f"192.0.2.{n}"} for n in range(11)]
        assert [client.get("/speakers", headers=h).status_code for h in guesses][-1] == 429

    assert process.returncode == 130
    log = capfd.readouterr().err
    assert log.count("client=127.0.0.1") == 23
    assert "Traceback" not in log
    assert token not in log
    with SpeakerBank(tmp_path / "bank.db") as bank:
        assert bank.speakers == sorted(map(str, range(12)))


def test_a_stream_gives_the_listeners_own_events(tmp_path):
    path, hush = tmp_path / "bank.db", np.random.default_rng(0).normal(0, 3e-4, 48000)
    said = [load_audio(wav(voice, 0), rate=48000).samples for voice in (1, 2)]
    sound = (32767 * np.concatenate([hush, said[0], hush, said[1]])).astype("<i2").tobytes()
    with SpeakerBank(path) as bank:
        bank.enroll_many({str(voice): [wav(voice, n) for n in range(3)] for voice in (1, 2)})
        listener = bank.listen(rate=48000)
        expected = [*listener.feed(sound), *listener.flush()]
    chunks = [sound[start : start + 3000] for start in range(0, len(sound), 3000)]
    with serving(path) as (_, url, token):
        with stream(url, token, "rate=48000") as connection:
            events, code = exchange(connection, [b"odd", *chunks, "end"])
        with stream(url, token, "rate=1") as connection:
            assert exchange(connection)[1] == 4422
        with stream(url, token) as connection:
            assert exchange(connection, [bytes(2**20 + 2)])[1] == 1009
    assert ("error" in events.pop(0), code) == (True, 1000)
    assert [event["speaker"] for event in events] == ["1", "2"]
    assert events == [pytest.approx(dataclasses.asdict(event), abs=1e-3) for event in expected]


def test_a_network_is_given_once_and_missed_before_anything_is_served(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    path, network = tmp_path / "bank.db", graphs.saved(graphs.tiny(), tmp_path / "tiny.onnx")
    with serving(path, "--embedder", network) as (_, url, token), connect(url, token) as client:
        assert enroll(client, "Ana", *takes(1)).status_code == 201
        (candidate,) = identify(client, ("a.wav", wav(1))).json()["candidates"]
    with SpeakerBank(path) as bank:
        assert bank.embedder.endswith("tiny.onnx")
        assert candidate["score"] == pytest.approx(bank.identify(wav(1)).candidates[0].score)
    network.unlink()
    result = CliRunner().invoke(main, ["serve", str(path), "--port=0"])
    assert (result.exit_code, result.stdout) == (2, "")
    assert "tiny.onnx" in result.stderr


def test_workers_share_the_bank_the_limits_and_the_metrics_and_are_replaced(tmp_path):
    options = "--workers=2", "--trust-proxy=127.0.0.0/8", "--log-format=json"
    with (
        (tmp_path / "log").open("w") as log,
        serving(tmp_path / "bank.db", *options, stderr=log) as (process, url, token),
        connect(url, token) as client,
    ):
        client.headers["X-Forwarded-For"] = "198.51.100.9, 192.0.2.1"
        client.get("/health")
        one, other = workers_of(process)
        with paused(one):
            assert enroll(client, "Ana", *takes(1)).status_code == 201

        def claim():
            answer = verify(client, "Ana", ("a.wav", wav(4)), false_accept_rate=1e-12)
            return answer.status_code

        statuses = []
        for worker in (other, one) * 3:
            with paused(worker):
                statuses.append(claim())
        assert statuses == [200] * 5 + [429]

        one.kill()
        other.kill()
        assert claim() == 429
        scrape = client.get("/metrics")
        assert sum(samples(scrape, "speakerid_decisions_total").values()) == 5
        assert samples(scrape, "speakerid_requests_total")["POST", "/verify", "429"] == 2

        successors = workers_of(process)
        folder = Path(successors[0].environ()["PROMETHEUS_MULTIPROC_DIR"])
    assert process.returncode == 130
    assert not any(worker.is_running() for worker in successors)
    assert not folder.exists()
    *lines, _ = (tmp_path / "log").read_text().splitlines()
    assert {json.loads(line).get("client") for line in lines} == {None, "192.0.2.1"}


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_stops_it_whatever_is_stuck_and_loses_nothing(tmp_path, workers):
    path, probe = tmp_path / "bank.db", form(file=("a.wav", wav(1)))
    with ExitStack() as stack:
        process, url, token = stack.enter_context(serving(path, f"--workers={workers}"))
        with connect(url, token) as client:
            assert enroll(client, "Ana", *takes(1)).status_code == 201
        writer = stack.enter_context(closing(sqlite3.connect(path)))
        writer.execute("BEGIN IMMEDIATE")
        blocked, stalled, finishing = (
            stack.enter_context(begin_upload(url, token, route, body, missing=missing))
            for route, body, missing in [
                ("/speakers", form(name=b"Bo", files=takes(2)[0]), 0),
                ("/identify", probe, 99),
                ("/identify", probe, 99),
            ]
        )
        listening = stack.enter_context(stream(url, token))
        process.terminate()
        time.sleep(1)
        finishing.sendall(probe["content"][-99:])
        assert process.wait(9) == -signal.SIGTERM
        answers = [connection.recv(999)[9:12] for connection in (finishing, stalled, blocked)]
        assert answers == [b"200", b"503", b"503"]
        assert exchange(listening) == ([], 1012)
    with SpeakerBank(path) as bank:
        assert bank.speakers == ["Ana"]


def test_stalled_headers_are_timed_out_and_an_upload_in_progress_is_not(app, monkeypatch):
    monkeypatch.setattr(server, "_IDLE_SECONDS", 1)
    probe = form(file=("a.wav", wav(1)))
    with (
        serving_in_thread(app, http=server._Connection) as url,
        begin_upload(url, FULL, "/identify", probe, missing=99) as uploading,
        socket.create_connection(uploading.getpeername(), timeout=60) as stalled,
    ):
        stalled.sendall(b"POST /identify HTTP/1.1\r\nHost: x\r\n")
        assert stalled.recv(999) == b""
        uploading.sendall(probe["content"][-99:])
        assert uploading.recv(999).startswith(b"HTTP/1.1 200")


def test_a_port_in_use_is_explained_and_no_bank_is_made(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        result = CliRunner().invoke(main, ["serve", str(tmp_path / "bank.db"), "--port", port])
    assert result.exit_code == 2
    assert "choose another --host or --port" in result.stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--token", "two words"], "no spaces"),
        (["--token", "x" * 20, "--recognise-token", "x" * 20], "must differ"),
        (["--recognise-token", "short", "--trust-proxy", "127.0.0.1"], "can be guessed"),
        (["--trust-proxy", "*"], "such as 127.0.0.1"),
    ],
)
def test_an_unsafe_option_is_explained_and_no_bank_is_made(tmp_path, options, cause):
    arguments = ["serve", str(tmp_path / "bank.db"), "--port=0", *options]
    assert cause in CliRunner().invoke(main, arguments).stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("module", ["uvicorn", "python_multipart"])
def test_a_missing_extra_is_explained(tmp_path, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, "speakerid.service.server", raising=False)
    result = CliRunner().invoke(main, ["serve", str(tmp_path / "bank.db")])
    assert result.exit_code == 2
    assert "pip install '.[serve]' in speakerid's folder" in result.stderr
