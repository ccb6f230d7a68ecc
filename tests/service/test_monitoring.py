import json
import logging
import shlex

import pytest
from fastapi.testclient import TestClient

from speakerid.errors import BankError
from speakerid.service.app import create_app
from speakerid.service.logs import log, start_logging
from tests.bank import toy
from tests.service.calls import FULL, SCRAPER, enroll, identify, samples, upload, verify

FORGERY = 'x"\r\ntime=now level=info status=200\u2028\x1b[2J'


@pytest.fixture(params=["text", "json"])
def read_log(request, capsys, monkeypatch):
    """Return a function that starts the log, does something, and parses the lines."""
    monkeypatch.setattr(logging.root, "handlers", [])

    def parse(line):
        assert line.isprintable()
        if request.param == "json":
            return {key: str(value) for key, value in json.loads(line).items()}
        return dict(field.split("=", 1) for field in shlex.split(line))

    def read(action):
        start_logging(request.param)
        action()
        return [parse(line) for line in capsys.readouterr().err.splitlines()]

    yield read
    log.setLevel(logging.NOTSET)
    logging.captureWarnings(False)


def test_each_request_is_one_line_with_nothing_that_its_sender_wrote(
    read_log, connect, client, door
):
    def visit():
        verify(door, "Ana", upload(1, other_phrase=True))
        enroll(client, FORGERY, upload(2))
        client.delete("/speakers", params={"name": "민수"})
        client.request("SESAME", f"/{FULL}%0Astatus=200?token={FULL}")
        client.post(
            "/identify",
            content=b"RIFF",
            headers={"Content-Type": "multipart/form-data; boundary=b"},
        )
        connect("stale", f"fe80::1%{FORGERY}").get("/speakers")
        connect("", FORGERY).get("/health")

    lines = read_log(visit)
    assert all(float(line.pop("ms")) >= 0 and line.pop("time").endswith("+00:00") for line in lines)
    assert [" ".join(line.values()) for line in lines] == [
        "info 192.0.2.1 recognise POST /verify 200 wrong phrase",
        "info 192.0.2.1 full POST /speakers 422",
        "info 192.0.2.1 full DELETE /speakers 200",
        "info 192.0.2.1 full other other 404",
        "info 192.0.2.1 full POST /identify 400",
        "info fe80::1 GET /speakers 401",
        "info GET /health 200",
    ]


@pytest.mark.parametrize(("error", "field"), [(BankError, "fault"), (ValueError, "traceback")])
def test_a_fault_is_logged_with_its_cause_on_one_line(
    read_log, bank, client, monkeypatch, error, field
):
    def fail(name):
        raise error(f"no room: {FORGERY}")

    monkeypatch.setattr(bank, "remove", fail)
    (line,) = read_log(lambda: client.delete("/speakers?name=Ana"))
    assert line["level"] == "error"
    assert "no room" in line[field]


def test_metrics_count_latency_and_decisions_without_names(client, door, connect):
    for probe in (1, 1, upload(1, other_phrase=True)):
        identify(door, probe)
    verify(client, "Ana", 0)
    client.get("/Ana")
    scrape = connect(SCRAPER).get("/metrics")
    assert samples(scrape, "speakerid_decisions_total") == {
        ("accepted", "/identify"): 2,
        ("wrong phrase", "/identify"): 1,
        ("unknown voice", "/verify"): 1,
    }
    assert samples(scrape, "speakerid_requests_total")["GET", "other", "404"] == 1
    assert samples(scrape, "speakerid_request_duration_seconds_count")["POST", "/identify"] == 3
    assert samples(scrape, "speakerid_request_duration_seconds_sum")["POST", "/identify"] > 0
    assert samples(scrape, "speakerid_speakers") == {(): 2}
    assert "Ana" not in scrape.text


@pytest.mark.parametrize(
    "harm", [lambda path: path.unlink(), lambda path: path.write_text("x" * 999)]
)
def test_health_needs_no_token_and_fails_with_the_bank(tmp_path, harm):
    with toy.open_bank(tmp_path / "bank.db") as bank:
        visitor = TestClient(create_app(bank, token=FULL))
        assert visitor.get("/health").json() == {"status": "ok"}
        assert visitor.head("/health").status_code == 200
        harm(bank.path)
        answer = visitor.get("/health")
    assert answer.status_code == 503
    assert "bank.db" not in answer.text
