"""The wake service, through the `wyoming` package's own client."""

import asyncio
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncClient
from wyoming.error import Error
from wyoming.event import Event
from wyoming.info import Describe, Info
from wyoming.wake import Detect, Detection, NotDetected

from speakerid import wake_service
from tests.listening.scenes import RATE, as_pcm, chatter, evening, phrase

CHUNK = 1024


def stream(samples, *, channels=1, first_timestamp=5000):
    yield AudioStart(RATE, 2, channels)
    for at in range(0, len(samples), CHUNK):
        audio = as_pcm(np.repeat(samples[at : at + CHUNK], channels))
        yield AudioChunk(RATE, 2, channels, audio, first_timestamp + 1000 * at // RATE)
    yield AudioStop()


async def exchange(uri, messages):
    """Send them, and return the answers up to that to a last `Describe`, or to the end."""
    async with asyncio.timeout(120), AsyncClient.from_uri(uri) as client:
        for message in messages:
            await client.write_event(message if isinstance(message, Event) else message.event())
        await client.write_event(Describe().event())
        answers = [await client.read_event()]
        while not (Info.is_type(answers[-1].type) or Error.is_type(answers[-1].type)):
            answers.append(await client.read_event())
        return answers


def converse(bank, *conversations):
    async def both():
        with socket.create_server(("127.0.0.1", 0)) as listening:
            uri = f"tcp://127.0.0.1:{listening.getsockname()[1]}"
            server = asyncio.create_task(
                wake_service.serve(bank, listening, false_accept_rate=0.05)
            )
            answers = [await exchange(uri, messages) for messages in conversations]
            server.cancel()
            await asyncio.wait([server])
            return answers

    return asyncio.run(both())


def test_home_assistant_is_told_who_spoke(family_file):
    command = [sys.executable, "-m", "speakerid", "wyoming", family_file, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            uri = server.stdout.readline().split()[-1]
            assert uri.startswith("tcp://127.0.0.1:")
            (info,) = asyncio.run(exchange(uri, []))
            (model,) = Info.from_event(info).wake[0].models
            samples, said = evening()
            *answers, _ = asyncio.run(exchange(uri, [Detect([model.name]), *stream(samples)]))
            server.terminate()
            assert server.wait(30) == -signal.SIGTERM
        finally:
            server.kill()
    for answer, (name, (_, end)) in zip(answers, said, strict=True):
        assert Detection.is_type(answer.type)
        detection = Detection.from_event(answer)
        assert (detection.name, detection.speaker) == (model.name, name)
        assert detection.timestamp - 5000 == pytest.approx(1000 * end, abs=400)


def test_each_stream_is_answered_by_itself(family):
    (answers,) = converse(
        family,
        [
            Detect(context={"room": "hall"}),
            *stream(phrase("Ana"), channels=2),
            *stream(chatter("Ana")),
            Detect(["ok_nabu"]),
            *stream(phrase("Ana")),
        ],
    )
    assert Detection.from_event(answers[0]).context == {"room": "hall"}
    assert [NotDetected.is_type(answer.type) for answer in answers] == [False, True, True, False]


def test_bad_audio_gets_an_error_and_the_service_goes_on(family):
    bad = {
        "whole samples": AudioChunk(RATE, 2, 1, b"abc"),
        "sample rate": AudioChunk(16, 2, 1, b"ab"),
        "1 or 2 channels": AudioChunk(RATE, 2, 6, bytes(12)),
        "malformed": Event("audio-chunk", {"rate": RATE}),
    }
    *refusals, (detection, _) = converse(
        family, *([message] for message in bad.values()), stream(phrase("Bo"))
    )
    for (answer,), cause in zip(refusals, bad, strict=True):
        assert cause in Error.from_event(answer).text
    assert Detection.from_event(detection).speaker == "Bo"
