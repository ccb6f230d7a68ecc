import collections
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient
from starlette.exceptions import HTTPException

from speakerid.service.app import create_app
from speakerid.service.ledger import Account, Ledger
from speakerid.service.visits import Visit
from tests.audio.encoding import with_libsndfile
from tests.service.calls import FULL, STRANGER, bearer, enroll, identify, upload, verify

ANAS_OTHER_WORDS = upload(1, other_phrase=True)


def statuses(answers):
    return [answer.status_code for answer in answers]


def names(answer):
    return [candidate["name"] for candidate in answer.json()["candidates"]]


def test_a_run_of_rejected_claims_locks_that_name_alone_on_every_route(client, door):
    voices = [STRANGER] * 4 + [1] + [STRANGER] * 5
    accepted = [verify(client, "Ana", voice).json()["accepted"] for voice in voices]
    assert accepted == [False] * 4 + [True] + [False] * 5
    locked = [verify(client, " Ana ", 1), identify(client, 1), identify(door, 1)]
    assert statuses(locked) == [429] * 3
    assert not any("Ana" in answer.text for answer in locked)
    assert names(identify(client, 0)) == ["민수"]
    assert verify(client, "민수", 0).json()["accepted"]


def test_rejected_identifications_spend_the_nearest_speakers_tries(client, door):
    assert statuses(identify(door, ANAS_OTHER_WORDS) for _ in range(6)) == [200] * 5 + [429]
    assert verify(client, "Ana", 1).status_code == 429


def test_a_runner_up_is_hidden_before_others_failures_can_lock_them(client):
    shown = [names(identify(client, ANAS_OTHER_WORDS)) for _ in range(5)]
    assert shown == [["Ana", "민수"]] * 3 + [["Ana"]] * 2
    assert statuses(verify(client, "민수", STRANGER) for _ in range(3)) == [200, 200, 429]


def test_a_speaker_who_gets_in_repays_the_runners_up(client):
    for probe in [ANAS_OTHER_WORDS] * 4 + [1]:
        identify(client, probe)
    assert statuses(verify(client, "민수", STRANGER) for _ in range(6)) == [200] * 5 + [429]


@pytest.mark.parametrize("seed", range(3))
def test_no_mix_of_routes_shows_strangers_more_than_five_scores_for_a_name(connect, seed):
    draw, seen = random.Random(seed), collections.Counter()
    clients = [connect(FULL, f"192.0.2.{number}") for number in range(3)]
    for _ in range(40):
        client, voice, name = (
            draw.choice(clients),
            draw.randrange(5, 20),
            draw.choice(["Ana", "민수"]),
        )
        if draw.random() < 0.3:
            seen[name] += "score" in verify(client, name, voice).json()
        elif (answer := identify(client, voice, top=draw.choice([1, 5]))).is_success:
            seen.update(names(answer))
    assert seen == {"Ana": 5, "민수": 5}


def test_neither_a_loose_rate_nor_an_insiders_voice_buys_more_tries(client):
    tries = []
    for _ in range(6):
        tries.append(verify(client, "Ana", STRANGER, false_accept_rate=1 - 1e-9))
        assert identify(client, 0).json()["speaker"] == "민수"
    assert tries[0].json()["accepted"]
    assert statuses(tries) == [200] * 5 + [429]


def test_a_burst_gets_no_more_tries_than_a_queue(client):
    with ThreadPoolExecutor(16) as crowd:
        answers = crowd.map(lambda _: verify(client, "Ana", STRANGER), range(16))
    assert sorted(statuses(answers)) == [200] * 5 + [429] * 11


def test_a_run_of_rejections_makes_that_client_wait_on_both_routes(door, connect):
    assert statuses(verify(door, f"name {n}", STRANGER) for n in range(31)) == [200] * 30 + [429]
    assert identify(door, 0).status_code == 429
    assert identify(connect(FULL, "192.0.2.2"), 0).status_code == 200


def test_silence_is_no_guess(client):
    silence = "quiet.wav", with_libsndfile([0.0] * 16000)
    assert statuses(verify(client, "Ana", silence) for _ in range(7)) == [200] * 7


def test_new_takes_give_a_locked_speaker_new_tries(client):
    assert statuses(verify(client, "Ana", STRANGER) for _ in range(6))[-1] == 429
    enroll(client, "Ana", upload(1, 5), existing="add")
    assert verify(client, "Ana", 1).json()["accepted"]


def test_the_limits_can_be_lifted(bank):
    app = create_app(bank, token=FULL, limit_rejections=False)
    with TestClient(app, headers=bearer(FULL)) as client:
        assert [len(names(identify(client, STRANGER))) for _ in range(32)] == [2] * 32


def test_failures_expire_and_are_shared_through_a_file_without_names(tmp_path):
    now, account = 0, Account("tries", "Anastasia", limit=2, seconds=60)
    one, other = (Ledger(tmp_path / "ledger", clock=lambda: now) for _ in range(2))
    one.charge(account)
    now = 40
    other.charge(account)
    with pytest.raises(HTTPException, match="try again in 20 s"):
        one.check(account)
    now = 61
    assert other.left(account) == 1
    one.charge(account)
    with pytest.raises(HTTPException, match="try again in 39 s"):
        other.check(account)
    assert not any(b"Anastasia" in file.read_bytes() for file in tmp_path.iterdir())


def test_the_addresses_of_one_machine_count_as_one_client():
    machines = [
        ["127.0.0.1", "127.9.9.9", "::1"],
        ["192.0.2.1", "::ffff:192.0.2.1"],
        ["192.0.2.2"],
        ["2001:db8::1", "2001:db8::2", "2001:db8::2%eth0"],
    ]

    def key(host):
        return Visit.begin({"path": "/", "client": (host, 1)}, paths=frozenset()).client

    keys = [set(map(key, hosts)) for hosts in machines]
    assert [len(machine) for machine in keys] == [1] * 4
    assert len(set().union(*keys)) == 4
