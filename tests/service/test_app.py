import dataclasses
import json

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from starlette.exceptions import HTTPException

from speakerid.errors import BankError, SettingsError
from speakerid.service.app import create_app
from speakerid.service.attempts import Attempts, client_key
from tests.audio.encoding import with_libsndfile
from tests.bank import toy

TOKEN = {"Authorization": "Bearer open-sesame"}


def upload(voice, number=9):
    return f"take{number}.wav", with_libsndfile(*toy.take(voice, number))


@pytest.fixture
def bank():
    with toy.open_bank() as bank:
        bank.enroll_many({"민수": toy.takes(0), "Ana": toy.takes(1)})
        yield bank


@pytest.fixture
def client(bank):
    app = create_app(bank, token="open-sesame", max_upload_mb=1)
    with TestClient(app, headers=TOKEN, raise_server_exceptions=False) as client:
        yield client


def enroll(client, name, *uploads, **fields):
    files = [("files", upload) for upload in uploads]
    return client.post("/speakers", data={"name": name, **fields}, files=files)


def verify(client, name, voice):
    return client.post("/verify", data={"name": name}, files={"file": upload(voice)})


def identify(client, voice, **fields):
    return client.post("/identify", data=fields, files={"file": upload(voice)})


def as_json(result):
    return json.loads(json.dumps(dataclasses.asdict(result)))


@pytest.mark.parametrize("voice", [0, 7])
def test_answers_are_the_banks_own(bank, client, voice):
    _, content = upload(voice)
    assert identify(client, voice, top=1).json() == as_json(bank.identify(content, top=1))
    assert verify(client, "민수", voice).json() == as_json(bank.verify("민수", content))


@pytest.mark.parametrize("name", ["지우", "a/b", "..", "50% & <b>?#", "x'; DROP TABLE speakers;--"])
def test_any_name_is_enrolled_listed_and_removed(bank, client, name):
    answer = enroll(client, name, upload(2, 0), ("메모.txt", b"notes"))
    assert answer.status_code == 201
    feedback = [(take["recording"], take["used"]) for take in answer.json()["takes"]]
    assert feedback == [("take0.wav", True), ("메모.txt", False)]
    assert {"name": name, "takes": 1} in client.get("/speakers").json()["speakers"]
    assert identify(client, 2).json()["speaker"] == name
    assert client.delete("/speakers", params={"name": name}).json() == {"removed": name}
    assert bank.speakers == ["Ana", "민수"]


def test_a_name_is_never_overwritten_unasked(client):
    assert enroll(client, "Ana", upload(1, 5)).status_code == 409
    assert enroll(client, "Ana", upload(1, 5), existing="add").json()["total_takes"] == 3
    assert enroll(client, "Ana", upload(1, 5), existing="replace").json()["total_takes"] == 1


def test_review_gives_feedback_and_changes_nothing(bank, client):
    silence = ("quiet.wav", with_libsndfile([0.0] * 16000))
    answer = client.post("/review", files=[("files", upload(2)), ("files", silence)])
    assert [take["problems"] for take in answer.json()["takes"]] == [[], ["no speech"]]
    assert len(bank) == 2


@pytest.mark.parametrize(
    ("send", "status", "cause"),
    [
        (
            lambda c: c.post("/identify", files={"file": ("a.wav", b"text")}),
            422,
            "a.wav: it is not",
        ),
        (lambda c: c.post("/identify", files={"file": ("a.wav", b"")}), 422, "empty"),
        (lambda c: c.post("/identify"), 422, "file: Field required"),
        (lambda c: c.post("/identify", data={"file": "take.wav"}), 422, "file=@take.wav"),
        (lambda c: c.post("/identify", files=[("file", upload(0))] * 2), 422, "one at a time"),
        (lambda c: identify(c, 0, false_accept="1e-6"), 422, "no field 'false_accept'"),
        (lambda c: c.post("/identify?top=1", files={"file": upload(0)}), 422, "not in the URL"),
        (lambda c: c.delete("/speakers?name=Bo&name=Ana"), 422, "one at a time"),
        (lambda c: c.get("/speakers?name=Ana"), 422, "takes none"),
        (lambda c: c.post("/identify", json={"file": 1}), 422, "file: "),
        (
            lambda c: c.post("/identify", headers={"content-type": "multipart/form-data"}),
            400,
            "bound",
        ),
        (lambda c: identify(c, 0, top="many"), 422, "top: "),
        (lambda c: identify(c, 0, top=-1), 422, "top must be"),
        (lambda c: identify(c, 0, false_accept_rate="nan"), 422, "false_accept_rate must be"),
        (lambda c: verify(c, "Bo", 0), 404, "Bo"),
        (lambda c: c.delete("/speakers?name=Bo"), 404, "Bo"),
        (lambda c: c.delete("/speakers"), 422, "name: "),
        (lambda c: enroll(c, "x" * 999, upload(2)), 422, "limit"),
        (lambda c: enroll(c, "Bo", ("a.wav", b"text")), 422, "a.wav: it is not"),
        (lambda c: enroll(c, "Bo", upload(2), existing="yes"), 422, "existing: "),
        (lambda c: enroll(c, "Bo", ("a.wav", bytes(2**20))), 413, "limit of 1 MB"),
        (lambda c: c.get("/identify"), 405, "Method Not Allowed"),
        (lambda c: c.get("/docs"), 404, "Not Found"),
    ],
)
def test_errors_are_json_with_the_cause(client, send, status, cause):
    answer = send(client)
    assert answer.status_code == status
    assert cause in answer.json()["error"]


@pytest.mark.parametrize(
    ("error", "status", "cause"),
    [(BankError("the disk is full"), 503, "disk is full"), (KeyError("x"), 500, "internal error")],
)
def test_the_servers_own_faults_are_json_too(bank, client, monkeypatch, error, status, cause):
    def fail(name):
        raise error

    monkeypatch.setattr(bank, "remove", fail)
    answer = client.delete("/speakers?name=Ana")
    assert answer.status_code == status
    assert cause in answer.json()["error"]


def test_an_upload_that_does_not_state_its_size_is_capped(client):
    start = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    headers = {"content-type": "multipart/form-data; boundary=b"}
    answer = client.post("/identify", content=iter([start, bytes(2**20)]), headers=headers)
    assert answer.status_code == 413


def test_every_described_route_needs_the_token_and_only_guesses_count(client):
    del client.headers["Authorization"]
    description = client.get("/openapi.json").json()
    routes = [
        (method, path) for path, methods in description["paths"].items() for method in methods
    ]
    assert len(routes) == 6
    assert description["security"] == [{"token": []}]
    assert {client.request(*route).status_code for route in routes * 3} == {401}
    assert "default-src 'self'" in client.get("/").headers["content-security-policy"]
    assert client.get("/speakers", headers=TOKEN).status_code == 200


def test_under_a_prefix_the_page_is_public_and_the_routes_are_not(client):
    site = FastAPI()
    site.mount("/voices", client.app)
    statuses = {"/": 200, "/page.js": 200, "/openapi.json": 200, "/speakers": 401}
    with TestClient(site) as visitor:
        assert {path: visitor.get(f"/voices{path}").status_code for path in statuses} == statuses


def test_an_empty_token_is_missing_and_is_no_guess(client):
    for empty in ["", "Bearer", "Bearer ", "bearer  "] * 3:
        answer = client.get("/speakers", headers={"Authorization": empty})
        assert (answer.status_code, answer.json()["error"][:20]) == (401, "the token is missing")
    assert client.get("/speakers").status_code == 200


def test_after_ten_wrong_tokens_even_the_right_one_waits(client):
    for guess in [
        b"x",
        b"open-sesame",
        b"Basic open-sesame",
        "Bearer 열려라".encode(),
        b"Bearer x",
    ] * 2:
        assert client.get("/speakers").status_code == 200
        assert client.get("/speakers", headers={"Authorization": guess}).status_code == 401
    answer = client.get("/speakers")
    assert answer.status_code == 429
    assert 0 < int(answer.headers["retry-after"]) <= 60


def test_a_run_of_rejected_claims_locks_that_name_alone(client):
    accepted = [
        verify(client, "Ana", voice).json()["accepted"] for voice in [7] * 4 + [1] + [7] * 5
    ]
    assert accepted == [False] * 4 + [True] + [False] * 5
    assert verify(client, " Ana ", 1).status_code == 429
    assert verify(client, "민수", 0).json()["accepted"]


@pytest.mark.parametrize(("limited", "last"), [(True, 429), (False, 200)])
def test_a_run_of_strangers_makes_the_client_wait(bank, limited, last):
    app = create_app(bank, token="open-sesame", limit_rejections=limited)
    with TestClient(app, headers=TOKEN) as client:
        assert [identify(client, 7).status_code for _ in range(31)] == [200] * 30 + [last]


def test_failures_expire():
    now = 0
    attempts = Attempts("tries", limit=2, seconds=60, clock=lambda: now)
    attempts.fail("a")
    now = 40
    attempts.fail("a")
    with pytest.raises(HTTPException, match="try again in 20 s"):
        attempts.check("a")
    now = 61
    attempts.check("a")
    attempts.fail("a")
    with pytest.raises(HTTPException, match="try again in 39 s"):
        attempts.check("a")


def test_the_addresses_of_one_machine_count_as_one_client():
    machines = [
        ["127.0.0.1", "127.9.9.9", "::1"],
        ["192.0.2.1", "::ffff:192.0.2.1"],
        ["192.0.2.2"],
        ["2001:db8::1", "2001:db8::2"],
    ]
    keys = [{client_key({"client": (host, 1)}) for host in hosts} for hosts in machines]
    assert [len(machine) for machine in keys] == [1] * 4
    assert len(set().union(*keys)) == 4


@pytest.mark.parametrize("token", ["", " ", "열려라"])
def test_a_token_that_no_header_can_carry_is_refused(bank, token):
    with pytest.raises(SettingsError, match="token"):
        create_app(bank, token=token)
