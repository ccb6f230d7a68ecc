"""The WebSocket's guards, over a listener with a script, so that nothing depends on accuracy."""

import json
import time

import httpx
import pytest
from websockets.exceptions import InvalidStatus

from speakerid.service.app import create_app
from speakerid.service.ledger import Ledger
from tests.service.calls import DOOR, FULL, SCRAPER, bearer, samples, verify
from tests.service.serving import serving_in_thread
from tests.service.streams import ScriptedListener, exchange, phrase, stream

ANA, IMPOSTOR = phrase("Ana"), phrase("Ana", is_genuine=False)
HEARD = {"speaker": "Ana", "start": 1, "end": 2, "score": 9, "phrase_score": 1, "reason": None}


@pytest.fixture(autouse=True)
def _scripted(bank):
    bank.listen = ScriptedListener


@pytest.fixture
def url(app):
    with serving_in_thread(app) as url:
        yield url


def say(url, token, *chunks, query=""):
    with stream(url, token, query) as socket:
        answers, code = exchange(socket, [*chunks, "end"])
    assert code == 1000
    return answers


def test_only_accepted_speakers_give_messages_unless_rejections_are_asked_for(url):
    assert say(url, FULL, IMPOSTOR, bytes(640), ANA) == [HEARD]
    rejection = HEARD | {"speaker": None, "score": -1, "reason": "unknown voice"}
    assert say(url, FULL, IMPOSTOR, ANA, query="rejections=true") == [rejection, HEARD]


def test_a_recognise_token_hears_of_no_scores_and_no_rejections(url):
    blind = HEARD | {"score": None, "phrase_score": None}
    assert say(url, DOOR, IMPOSTOR, ANA, query="rejections=true") == [blind]


@pytest.mark.parametrize(
    ("token", "offers", "status"),
    [
        ("", [], 401),
        ("stale", [], 401),
        (SCRAPER, [], 403),
        ("", ["speakerid", f"bearer.{b'stale'.hex()}"], 401),
        ("", ["speakerid", "bearer.not-hex"], 401),
    ],
)
def test_it_needs_a_token(url, token, offers, status, caplog):
    with pytest.raises(InvalidStatus) as denial, stream(url, token, subprotocols=offers or None):
        pass
    assert denial.value.response.status_code == status
    assert "token" in json.loads(denial.value.response.body)["error"]
    assert not caplog.records


def test_a_browsers_token_is_accepted_and_not_sent_back(url):
    with stream(url, "", subprotocols=[f"bearer.{FULL.encode().hex()}", "speakerid"]) as socket:
        assert socket.subprotocol == "speakerid"
        assert exchange(socket, [ANA, "end"]) == ([HEARD], 1000)


def test_a_stream_spends_the_same_guesses_as_the_other_routes(url, client):
    for _ in range(2):
        assert not verify(client, "Ana", 7).json()["accepted"]
    assert say(url, DOOR, *[IMPOSTOR] * 3) == []
    assert verify(client, "Ana", 1).status_code == 429
    wrong, right, other = say(url, DOOR, IMPOSTOR, ANA, phrase("민수"))
    assert wrong["error"][:40] == right["error"][:40] == "too many rejected tries at this speaker;"
    assert other["speaker"] == "민수"


def test_a_bad_chunk_is_explained_and_the_stream_goes_on(url):
    assert say(url, FULL, b"odd", ANA) == [{"error": "an odd count of bytes"}, HEARD]


@pytest.mark.parametrize(
    ("token", "query", "code", "cause"),
    [
        (FULL, "rate=fast", 4422, "rate"),
        (FULL, "sample_rate=8000", 4422, "unknown field `sample_rate`"),
        (FULL, "rate=8000&rate=16000", 4422, "one at a time"),
        (DOOR, "false_accept_rate=0.5", 4403, "cannot raise"),
        (FULL, "", 4422, "binary messages"),
    ],
)
def test_a_refusal_gives_its_cause_and_closes(url, token, query, code, cause):
    with stream(url, token, query) as socket:
        (answer,), closed_with = exchange(socket, ["hello"])
    assert closed_with == code
    assert cause in answer["error"]


def test_the_cap_holds_across_workers_and_a_closed_stream_makes_room(bank, tmp_path):
    apps = [create_app(bank, token=FULL, max_streams=1, ledger_path=tmp_path / "l") for _ in "ab"]
    with serving_in_thread(apps[0]) as one, serving_in_thread(apps[1]) as other:

        def scrape():
            return httpx.get(f"{one}metrics", headers=bearer(FULL), trust_env=False)

        with stream(one, FULL) as first:
            first.send(ANA)
            first.recv(60)
            with stream(other, FULL) as second:
                refusal = {"error": "the server is at its limit of 1 streams"}
                assert exchange(second) == ([refusal], 4503)
            assert samples(scrape(), "speakerid_streams") == {(): 1}
            assert samples(scrape(), "speakerid_decisions_total") == {("accepted", "/listen"): 1}
        deadline = time.monotonic() + 60
        while not samples(scrape(), "speakerid_requests_total").get(("GET", "/listen", "101")):
            assert time.monotonic() < deadline
        assert say(other, FULL, ANA) == [HEARD]


def test_the_slot_of_a_killed_worker_comes_free():
    now = 0
    ledger = Ledger(clock=lambda: now)
    for key in (b"dead", b"alive"):
        ledger.lease(key, 30)
    now = 20
    ledger.lease(b"alive", 30)
    assert ledger.leases() == 2
    now = 40
    assert ledger.leases() == 1


@pytest.mark.parametrize(("size", "code"), [(0, 4408), (2, 4408), (1600, 1000)])
def test_only_a_stream_that_is_idle_or_trickles_is_timed_out(bank, size, code):
    def slowly():
        for _ in range(30):
            time.sleep(0.05)
            yield bytes(size)
        yield "end"

    app = create_app(bank, token=FULL, stream_timeout=0.75)
    with serving_in_thread(app) as url, stream(url, FULL) as socket:
        assert exchange(socket, slowly())[1] == code
