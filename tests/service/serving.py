"""A real server on a free loopback port, and synthetic voices to send it."""

import functools
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import uvicorn

from speakerid.synthetic import Voice
from tests.audio.encoding import with_libsndfile

COMMAND = [sys.executable, "-c", "from speakerid.cli import main; main()", "serve"]


@functools.cache
def wav(voice, take=9):
    return with_libsndfile(*Voice.from_seed(voice).say(take=take))


@contextmanager
def serving(bank_path, *options, stderr=None):
    """Yield the process, its URL and the token that it made. Ctrl-C ends it."""
    command = [*COMMAND, bank_path, "--port", "0", "--json", *options]
    environment = os.environ | {"SPEAKERID_TOKEN": ""}
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=environment,
        # A job in the background inherits an order to ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            announced = json.loads(process.stdout.readline())
            yield process, announced["url"], announced["token"]
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(30)
            finally:
                process.kill()


@contextmanager
def serving_in_thread(app, **settings):
    """Yield the URL of an application whose bank the test can reach into."""
    config = uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1, **settings)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()
