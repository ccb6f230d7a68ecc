"""A real WebSocket client, and a listener that hears what it is told to."""

import json
from contextlib import suppress

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from speakerid import AudioError, Event
from tests.service.calls import bearer


def stream(url, token, query="", **options):
    headers = bearer(token) if token else {}
    address = f"ws{url.removeprefix('http')}listen?{query}"
    return connect(address, additional_headers=headers, proxy=None, open_timeout=60, **options)


def exchange(socket, messages=()):
    """Send the messages. Return all that come back, and the code with which the server closes."""
    answers = []
    with suppress(ConnectionClosed):
        for message in messages:
            socket.send(message)
    try:
        while True:
            answers.append(json.loads(socket.recv(60)))
    except ConnectionClosed:
        return answers, socket.close_code


def phrase(name, *, is_genuine=True):
    """Return a chunk in which `ScriptedListener` hears an attempt at that name."""
    return json.dumps([name, is_genuine]).encode("utf-16")


class ScriptedListener:
    def __init__(self, **_):
        pass

    def feed(self, chunk):
        if len(chunk) % 2:
            raise AudioError("an odd count of bytes")
        if not chunk.startswith("[".encode("utf-16")):
            return []
        name, is_genuine = json.loads(chunk)
        score, reason = (9.0, None) if is_genuine else (-1.0, "unknown voice")
        return [Event(name, 1.0, 2.0, score, 1.0, reason)]

    def flush(self):
        return []
