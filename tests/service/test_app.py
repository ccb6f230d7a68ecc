import dataclasses
import io
import json
from statistics import NormalDist

import numpy as np
import pytest
import soundfile
from fastapi import FastAPI
from fastapi.testclient import TestClient

from speakerid.errors import BankError
from tests.audio.encoding import with_libsndfile
from tests.bank import toy
from tests.service.calls import enroll, form, identify, upload, verify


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


def test_takes_are_listed_and_dropped_but_never_the_last(bank, client):
    first, second = listed = client.get("/takes?name=Ana").json()["takes"]
    assert listed == list(map(as_json, bank.takes("Ana")))
    assert client.delete(f"/takes?name=Ana&id={first['id']}").json() == {"removed": first["id"]}
    assert client.delete(f"/takes?name=Ana&id={second['id']}").status_code == 422
    assert client.get("/takes?name=Ana").json() == {"takes": [second]}


def test_review_knows_whose_takes_they_are(client):
    def problems(**fields):
        answer = client.post("/review", data=fields, files={"files": upload(2)})
        return answer.json()["takes"][0]["problems"]

    enroll(client, "Bo", upload(2))
    assert problems(name="Bo") == ["duplicate"]
    assert "enrolled under another name" in problems(name="Cy")


@pytest.mark.parametrize(
    ("encoding", "subtype", "channels"), [("mulaw", "ULAW", 1), ("s16le", "PCM_16", 2)]
)
def test_headerless_audio_is_read_on_every_route(bank, client, encoding, subtype, channels):
    def saved(number, form):
        samples, rate = toy.take(2, number, rate=8000)
        soundfile.write(
            file := io.BytesIO(), np.c_[(samples,) * channels], rate, subtype, None, form
        )
        return "call", file.getvalue()

    stated, probe = {"encoding": encoding, "rate": 8000, "channels": channels}, saved(9, "RAW")
    assert identify(client, probe).status_code == 422
    assert client.post("/review", data=stated, files={"files": probe}).json()["takes"][0]["used"]
    assert enroll(client, "Bo", saved(0, "RAW"), saved(1, "RAW"), **stated).status_code == 201
    assert identify(client, probe, **stated).json() == as_json(bank.identify(saved(9, "WAV")[1]))
    assert verify(client, "Bo", probe, **stated).json()["accepted"]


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
        (lambda c: identify(c, 0, encoding="mulaw"), 422, "both encoding and rate"),
        (lambda c: identify(c, 0, channels=2), 422, "both encoding and rate"),
        (lambda c: identify(c, 0, encoding="mp3", rate=8000), 422, "one of mulaw"),
        (lambda c: enroll(c, "Bo", upload(2), encoding="alaw", rate=0), 422, "rate must be"),
        (lambda c: c.get("/takes?name=Bo"), 404, "Bo"),
        (lambda c: c.delete("/takes?name=Ana&id=0"), 404, "take"),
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


def test_under_a_prefix_the_page_is_public_and_the_routes_are_not(client):
    site = FastAPI()
    site.mount("/voices", client.app)
    statuses = {"/": 200, "/page.js": 200, "/openapi.json": 200, "/speakers": 401}
    with TestClient(site) as visitor:
        assert {path: visitor.get(f"/voices{path}").status_code for path in statuses} == statuses


def test_the_pass_mark_is_the_score_that_the_rate_implies(client):
    marks = [identify(client, 0, false_accept_rate=0.002), verify(client, "Ana", 0)]
    tails = [NormalDist().cdf(-float(answer.headers["Pass-Mark"])) for answer in marks]
    assert tails == pytest.approx([0.002 / 2, 0.01])


@pytest.mark.parametrize(
    ("name", "encoding"), [("José", "latin-1"), ("지우", "cp949"), ("Bo", "utf-16")]
)
def test_a_name_that_is_not_utf_8_is_refused(bank, client, name, encoding):
    encoded = name.encode(encoding)
    answers = [
        client.post("/speakers", **form(name=encoded, files=upload(2))),
        client.post("/verify", **form(name=encoded, file=upload(2))),
        client.delete("/speakers?name=" + "".join(f"%{byte:02X}" for byte in encoded)),
    ]
    assert [answer.status_code for answer in answers] == [422] * 3
    assert all("not UTF-8" in answer.json()["error"] for answer in answers)
    assert len(bank) == 2


def test_a_form_without_its_end_enrols_nobody(bank, client):
    whole = form(name=b"Bo", files=upload(2))
    answer = client.post("/speakers", headers=whole["headers"], content=whole["content"][:-9])
    assert (answer.status_code, "cut short" in answer.json()["error"]) == (400, True)
    assert "Bo" not in bank
    assert client.post("/speakers", **whole).status_code == 201
