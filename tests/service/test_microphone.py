"""Speech, played to a microphone in each browser while the output is a 16 kHz headset."""

import csv

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect
from scipy.signal import correlate, welch

from speakerid import SpeakerBank
from speakerid.audio import load_audio
from speakerid.service.app import create_app
from tests.service.browsers import HISS, RATE, launch, opened, sound_server
from tests.service.calls import FULL
from tests.service.serving import serving_in_thread, wav

_TIME = np.arange(RATE // 4) / RATE
CHIME = np.concatenate([0.3 * np.sin(2 * np.pi * hz * _TIME) for hz in (330, 260)]), RATE
KNOCK = np.random.default_rng(0).normal(0, 0.2, len(_TIME)) * np.exp(-20 * _TIME), RATE
SLOW_OUTPUT = """() => {
    window.AudioContext = class extends AudioContext {
        constructor(options) { super({...options, sampleRate: options?.sampleRate ?? 8000}); }
    };
}"""


@pytest.fixture(scope="module")
def voices(data):
    """Three real people's takes of one sentence."""
    takes = {}
    with (data / "crema60/manifest.csv").open() as manifest:
        for row in csv.DictReader(manifest):
            if row["role"] == "enroll":
                takes.setdefault(row["speaker"], []).append(data / "crema60" / row["path"])
    return dict(zip(["Ana", "Bo", "민수"], takes.values(), strict=False))


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    with sound_server(tmp_path_factory.mktemp("sound")) as room:
        yield room


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, playwright, room):
    with launch(playwright, request.param, PULSE_SERVER=room.address) as browser:
        yield browser


@pytest.fixture
def bank():
    with SpeakerBank() as bank:
        yield bank


@pytest.fixture
def page(browser, bank):
    with serving_in_thread(create_app(bank, token=FULL)) as url, opened(browser, url, FULL) as page:
        yield page


def wait_for_microphone(page, card):
    expect(page.locator(f"{card} .status")).to_have_text("Speak now.")


def likeness(recorded, played):
    """The median correlation of 50 ms pieces, since a busy machine drops a few."""
    recorded, played = (load_audio(sound).samples for sound in (recorded, played))
    pieces = sorted(played[: len(played) // 800 * 800].reshape(-1, 800), key=np.var)[-15:]
    energy = np.sqrt(np.convolve(recorded**2, np.ones(800), "valid") + 1e-9)
    return np.median(
        [max(correlate(recorded, p, "valid") / energy) / np.linalg.norm(p) for p in pieces]
    )


def test_a_recording_waits_out_noises_and_has_the_microphones_band(
    voices, room, browser, bank, page, monkeypatch
):
    bank.enroll_many(voices)
    identify, received = bank.identify, []
    monkeypatch.setattr(bank, "identify", lambda r, **how: received.append(r) or identify(r, **how))
    if browser.browser_type.name == "chromium":  # On Linux alone, it ignores a slow output.
        page.evaluate(SLOW_OUTPUT)
    page.get_by_role("button", name="Speak").click()
    wait_for_microphone(page, "#identify")
    room.play(KNOCK, 0.3, CHIME, 1.5, voices["Bo"][0])
    expect(page.locator("#candidates tbody tr").first).to_contain_text("Bo")

    (recording,) = received
    assert likeness(recording, voices["Bo"][0]) > 0.9
    audio = load_audio(recording, rate=None)
    assert len(audio.samples) / audio.rate < soundfile.info(voices["Bo"][0]).duration + 1.5
    # The room's hiss is white, so it must reach as high as the file's rate claims.
    hertz, power = welch(audio.samples, audio.rate)
    top = (hertz > 0.3 * audio.rate) & (hertz < 0.35 * audio.rate)
    assert power[top].mean() > 0.3 * HISS**2 / (RATE / 2)
    assert audio.rate >= {"chromium": 44100, "firefox": 16000}[browser.browser_type.name]


def test_a_browser_that_can_only_record_a_telephones_band_says_so(page):
    page.evaluate(SLOW_OUTPUT)
    page.evaluate("() => { MediaStreamTrack.prototype.getSettings = () => ({}); }")
    page.get_by_role("button", name="Speak").click()
    expect(page.locator("#identify .status.bad")).to_contain_text("8 kHz of the sound output")


def test_enrolling_by_keyboard_waits_for_the_take_in_progress(room, bank, page):
    keys, takes = page.keyboard, [wav(0, take) for take in range(2)]
    page.get_by_role("button", name="Record a take").focus()
    keys.press("Enter")
    wait_for_microphone(page, "#enrol")
    room.play(takes[0])
    expect(page.locator("#takes .badge")).to_have_text("good")

    keys.press("Enter")
    wait_for_microphone(page, "#enrol")
    for _ in range(3):  # past the file chooser and the take's button
        keys.press("Tab")
    keys.type("Cy\n")
    expect(page.locator("#enrol .status")).to_contain_text("waits for this take")
    assert "Cy" not in bank
    room.play(takes[1])
    expect(page.locator("#enrol .status")).to_contain_text("Enrolled Cy with 2 takes")
    expect(page.locator("#takes li")).to_have_count(0)
    expect(page.get_by_role("button", name="Speak")).to_be_focused()


def test_hands_free_names_each_speaker_in_turn(voices, room, bank, page):
    bank.enroll_many(voices)
    page.get_by_role("button", name="Hands-free").click()
    expect(page.locator("#identify .status")).to_contain_text("Listening")
    for name in ("Bo", "Ana"):
        room.play(KNOCK, 0.5, voices[name][0])
        expect(page.locator("#verdict strong")).to_have_text(name)
