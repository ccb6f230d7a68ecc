"""The page in real Chromium, with a WAV file for a microphone."""

import shutil
from contextlib import contextmanager

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright

from speakerid import SpeakerBank
from speakerid.synthetic import OTHER_PHRASE, Voice
from tests.audio.encoding import with_libsndfile
from tests.service.serving import serving, wav

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
expect.set_options(timeout=60_000)

DROP = """(card, [name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(bytes)], name));
    card.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""
WATCH_METER = """meter => {
    window.loudest = meter.value;
    const note = () => (loudest = Math.max(loudest, meter.value));
    new MutationObserver(note).observe(meter, {attributes: true});
}"""


class Session:
    def __init__(self, page, address, microphone):
        self.page, self.address, self._microphone = page, address, microphone

    def say_next(self, voice, take):
        """Chromium reads the file afresh each time that the microphone opens."""
        samples, rate = Voice.from_seed(voice).say(take=take)
        room = np.random.default_rng(take).normal(0, samples[:400].std(), 20 * rate)
        room[rate // 2 : rate // 2 + len(samples)] = samples
        soundfile.write(self._microphone, room, rate)

    def drop(self, card, name, content):
        self.page.locator(card).evaluate(DROP, [name, list(content)])


@contextmanager
def open_page(bank_path, microphone):
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone}",
    ]
    with serving(bank_path) as (_, url, token), sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=flags).new_page()
        page.set_default_timeout(60_000)
        requests, faults = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        yield Session(page, f"{url}#token={token}", microphone)
        assert not faults
        assert all(request.startswith(url) for request in requests)


@pytest.fixture
def session(tmp_path):
    with SpeakerBank(tmp_path / "bank.db") as bank:
        bank.enroll_many({f"Voice {v}": [wav(v, take) for take in range(3)] for v in (1, 2)})
    with open_page(tmp_path / "bank.db", tmp_path / "microphone.wav") as session:
        yield session


def test_record_enrol_and_identify_by_keyboard(session):
    page, keys = session.page, session.page.keyboard
    page.goto(session.address)
    expect(page.locator("#speakers li")).to_have_count(2)
    assert "token" not in page.url

    page.locator("#enrol meter").evaluate(WATCH_METER)
    keys.press("Tab")
    for take in range(2):
        session.say_next(0, take)
        keys.press("Enter")
        expect(page.locator("#takes .badge").nth(take)).not_to_have_text("not checked yet")
    assert -30 < page.evaluate("loudest") < 0
    for _ in range(4):  # past the file chooser and each take's button
        keys.press("Tab")
    keys.insert_text("민수")
    keys.press("Enter")
    expect(page.locator("#enrol .status")).to_contain_text("Enrolled 민수 with 2 takes")

    session.say_next(0, 5)
    expect(page.get_by_role("button", name="Speak")).to_be_focused()
    keys.press("Space")
    expect(page.locator("#candidates tbody tr")).to_have_count(3)
    # A busy machine drops some of the fake microphone's audio, so acceptance is left to files.
    expect(page.locator("#candidates tbody tr").first).to_contain_text("민수")


def test_files_refusals_and_removal_at_phone_width(session):
    page, name = session.page, "<img src=x onerror=alert(1)>/" + "long" * 30
    page.set_viewport_size({"width": 320, "height": 640})
    url, _, token = session.address.partition("#token=")
    page.goto(f"{url}#token=stale")
    expect(page.locator("#gate .status")).to_contain_text("token is wrong")
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")

    for take in range(3):
        session.drop("#enrol", f"take{take}.wav", wav(3, take))
    session.drop("#enrol", "quiet.wav", with_libsndfile(np.zeros(16000)))
    expect(page.locator("#takes .badge")).to_have_text(["good"] * 3 + ["no speech"])
    page.get_by_label("Discard quiet.wav").click()
    page.get_by_label("Name").fill("Voice 1")
    page.get_by_role("button", name="Enrol").click()
    expect(page.get_by_role("button", name="Add these takes")).to_be_focused()
    page.get_by_label("Name").fill(name)
    expect(page.locator("#existing")).to_be_hidden()
    page.keyboard.press("Enter")
    expect(page.locator("#speakers bdi")).to_have_text([name, "Voice 1", "Voice 2"])

    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a file").click()
    chooser.value.set_files({"name": "a.wav", "mimeType": "audio/wav", "buffer": wav(3)})
    expect(page.locator("#verdict strong")).to_have_text(name)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    expect(page.locator("img")).to_have_count(0)

    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_label(f"Remove {name}").click()
    expect(page.locator("#speakers bdi")).to_have_text(["Voice 1", "Voice 2"])
    session.drop("#identify", "a.wav", with_libsndfile(*Voice.from_seed(1).say(OTHER_PHRASE)))
    expect(page.locator("#verdict strong")).to_have_text("Not recognised")
    expect(page.locator("#verdict span")).to_contain_text("Wrong phrase")
    expect(page.locator("#candidates tbody tr")).to_have_count(2)
    session.drop("#identify", "notes.txt", b"notes")
    expect(page.locator("#identify .status")).to_contain_text("notes.txt: it is not audio")
