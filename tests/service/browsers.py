"""Real browsers at the page, with a sound server of their own for a microphone and a headset."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect

from speakerid.audio import load_audio

RATE = 48000
HISS = 3e-4
_DEVICES = """
load-module module-native-protocol-unix socket={socket} auth-anonymous=1
load-module module-null-sink sink_name=headset rate=16000 channels=1 norewinds=1
load-module module-null-sink sink_name=room rate=48000 channels=1 norewinds=1
load-module module-remap-source source_name=microphone master=room.monitor
set-default-sink headset
set-default-source microphone
"""
_DROP = """(card, files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, hex] of files) {
        const bytes = Uint8Array.from(hex.match(/../g), (byte) => parseInt(byte, 16));
        dataTransfer.items.add(new File([bytes], name));
    }
    const drop = new DragEvent("drop", {bubbles: true, cancelable: true});
    card.dispatchEvent(Object.defineProperty(drop, "dataTransfer", {value: dataTransfer}));
}"""

expect.set_options(timeout=20_000)


def program(*names):
    """Return its path, or skip the test."""
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]}")


def launch(playwright, name, *flags, **environment):
    environment = os.environ | environment
    if name == "firefox":
        return playwright.firefox.launch(
            channel="moz-firefox",  # the ordinary build, which is driven over WebDriver BiDi
            executable_path=program("firefox-esr", "firefox"),
            firefox_user_prefs={"media.navigator.permission.disabled": True},
            env=environment,
        )
    return playwright.chromium.launch(
        executable_path=program("chromium", "chromium-browser"),
        args=["--use-fake-ui-for-media-stream", *flags],
        env=environment,
    )


@contextmanager
def opened(browser, url, token):
    """Yield the page, which must raise no error and ask nothing of any other site."""
    page, requests, faults = browser.new_page(), [], []
    page.set_default_timeout(20_000)
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    try:
        page.goto(f"{url}#token={token}")
        expect(page.locator("main")).to_be_visible()
        yield page
    finally:
        page.context.close()
    assert not faults
    assert all(request.startswith((url, "data:")) for request in requests)


def drop(page, card, *files):
    page.locator(card).evaluate(_DROP, [[name, content.hex()] for name, content in files])


class Room:
    """What is played here comes out of the browser's microphone."""

    def __init__(self, address):
        self.address = address

    def play(self, *parts):
        """Play recordings, and pauses of so many seconds, over a faint hiss."""
        parts = [
            np.zeros(int(part * RATE))
            if isinstance(part, float)
            else load_audio(part, rate=RATE).samples
            for part in (0.5, *parts, 1.0)
        ]
        sound = np.concatenate(parts)
        sound += np.random.default_rng(len(sound)).normal(0, HISS, len(sound))
        command = ["pacat", f"--server={self.address}", "--device=room", "--format=float32le"]
        command += ["--channels=1", f"--rate={RATE}", "--latency-msec=300"]
        subprocess.run(command, input=sound.astype("<f4").tobytes(), check=True, timeout=60)


@contextmanager
def sound_server(folder):
    socket, script = folder / "socket", folder / "devices.pa"
    script.write_text(_DEVICES.format(socket=socket))
    command = [program("pulseaudio"), "-n", f"--file={script}", "--exit-idle-time=-1"]
    command += ["--use-pid-file=no", "--disable-shm=yes", "--realtime=no", "--high-priority=no"]
    environment = {"HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            while not socket.exists():
                assert server.poll() is None
                time.sleep(0.05)
            yield Room(f"unix:{socket}")
        finally:
            server.terminate()
