import pytest

from speakerid.errors import SettingsError
from speakerid.service.app import create_app
from tests.audio.encoding import with_libsndfile
from tests.service.calls import DOOR, FULL, SCRAPER, STRANGER, identify, upload, verify


def test_each_token_opens_only_its_own_routes(connect):
    paths = connect("").get("/openapi.json").json()["paths"]
    routes = {(method, path) for path, methods in paths.items() for method in methods}

    def opened(token):
        client = connect(token)
        return {route for route in routes if client.request(*route).status_code not in (401, 403)}

    health = ("get", "/health")
    assert opened(FULL) == routes
    assert opened(DOOR) == {health, ("post", "/identify"), ("post", "/verify")}
    assert opened(SCRAPER) == {health, ("get", "/metrics")}
    assert opened("") == {health}


def test_a_missing_token_is_no_guess(client):
    for empty in ["", "Bearer", "Bearer ", "bearer  "] * 3:
        answer = client.get("/speakers", headers={"Authorization": empty})
        assert (answer.status_code, answer.json()["error"][:20]) == (401, "the token is missing")


def test_after_ten_wrong_tokens_only_wrong_ones_wait(client, door):
    wrong = [b"x", FULL.encode(), f"Basic {FULL}".encode(), "Bearer 열려라".encode(), b"Bearer x"]
    answers = [client.get("/speakers", headers={"Authorization": guess}) for guess in wrong * 3]
    assert [answer.status_code for answer in answers] == [401] * 10 + [429] * 5
    assert 0 < int(answers[-1].headers["retry-after"]) <= 60
    assert client.get("/speakers").status_code == 200
    assert identify(door, 0).json()["speaker"] == "민수"


def test_a_recognise_token_gets_the_decision_and_nothing_to_climb(bank, door):
    other_words = upload(1, other_phrase=True)
    answers = [identify(door, probe) for probe in (1, STRANGER, other_words)]
    found = bank.identify(upload(1)[1])
    accepted = {"reason": None, "start": found.start, "end": found.end}
    rejected = {"reason": "not recognised", "start": None, "end": None}
    assert [answer.json() for answer in answers] == [
        {"speaker": "Ana", "candidates": []} | accepted,
        *[{"speaker": None, "candidates": []} | rejected] * 2,
    ]
    claims = [verify(door, "Ana", probe) for probe in (1, STRANGER, other_words)]
    blind = {"name": "Ana", "score": None, "phrase_score": None}
    assert [claim.json() for claim in claims] == [
        blind | {"accepted": True} | accepted,
        *[blind | {"accepted": False} | rejected] * 2,
    ]
    assert not any("Pass-Mark" in answer.headers for answer in answers + claims)


def test_a_recognise_token_may_tighten_the_rate_but_not_loosen_it(door):
    assert identify(door, 1, false_accept_rate=0.001).json()["speaker"] == "Ana"
    assert identify(door, STRANGER, false_accept_rate=0.06).status_code == 403
    assert verify(door, "Ana", STRANGER, false_accept_rate=0.02).status_code == 403


def test_a_recognise_token_cannot_tell_which_names_are_enrolled(door):
    silence = "quiet.wav", with_libsndfile([0.0] * 16000)
    probes = [silence, ("notes.txt", b"notes"), upload(1, rate=8000), *[upload(0)] * 6]

    def answers(name):
        replies = [verify(door, name, probe) for probe in probes]
        return [(reply.status_code, reply.text.replace(name, "")[:50]) for reply in replies]

    assert answers("Ana") == answers("Zed")


@pytest.mark.parametrize(
    "tokens",
    [
        {"token": ""},
        {"token": "two words"},
        {"token": "열려라"},
        {"token": FULL, "recognise_tokens": [""]},
        {"token": FULL, "recognise_tokens": [FULL]},
        {"token": FULL, "recognise_tokens": DOOR},
        {"token": FULL, "metrics_token": FULL},
    ],
)
def test_unusable_tokens_are_refused(bank, tokens):
    with pytest.raises(SettingsError, match="token"):
        create_app(bank, **tokens)
