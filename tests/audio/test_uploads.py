"""An odd file gets the same answer over HTTP as in Python."""

from fastapi.testclient import TestClient

from speakerid.service.app import create_app
from tests.audio.encoding import with_libsndfile
from tests.bank import toy

TOKEN = "a-token-that-is-long-enough"


def test_an_upload_is_read_whole_or_refused():
    samples, rate = toy.take(1, 9)
    # The first part alone is silence.
    joined = with_libsndfile(samples[:1000], rate) + b"\r\n" + with_libsndfile(samples[1000:], rate)
    with toy.open_bank() as bank:
        bank.enroll_many(toy.crowd(range(3), 2))
        app = create_app(bank, token=TOKEN)
        with TestClient(app, headers={"Authorization": f"Bearer {TOKEN}"}) as client:
            whole, cut = (
                client.post("/identify", files={"file": ("take.wav", content)})
                for content in (joined, joined[:-4000])
            )
    assert whole.json()["speaker"] == "speaker 1"
    assert (cut.status_code, "truncated" in cut.text) == (422, True)
