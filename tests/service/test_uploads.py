import asyncio
import gc
import tempfile

import httpx
import pytest
from starlette.datastructures import UploadFile

from speakerid.service.app import create_app
from tests.service.calls import FULL, bearer, form, identify, upload

MB = 2**20


def padded(size):
    """A form with a good probe of 민수, in a WAV that has a large chunk of padding."""
    name, wav = upload(0)
    wav = wav[:12] + b"JUNK" + size.to_bytes(4, "little") + bytes(size) + wav[12:]
    return form(file=(name, wav[:4] + (len(wav) - 8).to_bytes(4, "little") + wav[8:]))


def run(bank, scenario, **limits):
    """Give `scenario` a function that posts a body piece by piece."""
    transport = httpx.ASGITransport(create_app(bank, token=FULL, **limits))
    client = httpx.AsyncClient(transport=transport, base_url="http://test", headers=bearer(FULL))
    headers = form()["headers"]
    return asyncio.run(
        scenario(lambda body: client.post("/identify", content=body, headers=headers))
    )


async def pieces(content, size, pause=0):
    for start in range(0, len(content), size):
        yield content[start : start + size]
        await asyncio.sleep(pause)


def test_a_large_upload_never_touches_the_disk(bank, monkeypatch):
    monkeypatch.delattr(tempfile, "TemporaryFile")
    answer = run(bank, lambda post: post(padded(5 * MB)["content"]))
    assert answer.json()["speaker"] == "민수"


def test_an_upload_that_does_not_state_its_size_is_capped(bank):
    answer = run(bank, lambda post: post(pieces(padded(MB)["content"], 9999)), max_upload_mb=1)
    assert answer.status_code == 413


@pytest.mark.parametrize(
    ("size", "pause", "status"),
    [(8000, 60, 408), (1, 0.02, 408), (1000, 0.05, 200)],
    ids=["stalled", "a trickle", "slow but steady"],
)
def test_only_an_upload_that_stalls_or_crawls_is_timed_out(bank, size, pause, status):
    body = pieces(padded(0)["content"], size, pause)
    assert run(bank, lambda post: post(body), upload_timeout=0.5).status_code == status


def test_uploads_share_a_bounded_memory_and_give_it_back(bank):
    large, small = padded(MB * 3 // 4)["content"], padded(0)["content"]

    async def scenario(post):
        arrived, go_on = asyncio.Barrier(3), asyncio.Event()

        async def unfinished():
            yield large[:-20]
            await arrived.wait()
            await go_on.wait()
            yield large[-20:]

        holders = asyncio.gather(post(unfinished()), post(unfinished()))
        await arrived.wait()
        meanwhile = [await post(large), await post(small)]
        go_on.set()
        return [*meanwhile, *await holders, *[await post(large) for _ in range(3)]]

    answers = run(bank, scenario, max_upload_mb=1, upload_memory_mb=2)
    assert [answer.status_code for answer in answers] == [503] + [200] * 6
    assert answers[0].headers["Retry-After"] == "1"


def test_a_refused_upload_is_freed_without_waiting_for_the_garbage_collector(client):
    def held():
        return sum(type(thing) is UploadFile for thing in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = held()
        assert identify(client, 0, mistyped=1).status_code == 422
        assert held() == before
    finally:
        gc.enable()
