"""The page in Chromium, given files, or beeps for a microphone. The bank is a toy."""

import re
import threading

import numpy as np
import pytest
from playwright.sync_api import expect

from speakerid import TakeFeedback
from speakerid.service.app import create_app
from tests.audio.encoding import with_libsndfile
from tests.bank import toy
from tests.service.browsers import drop, launch, opened
from tests.service.calls import DOOR, FULL, STRANGER, upload
from tests.service.serving import serving_in_thread
from tests.service.streams import ScriptedListener, phrase

SILENCE = "quiet.wav", with_libsndfile(np.zeros(16000))


@pytest.fixture(scope="module")
def browser(playwright):
    with launch(playwright, "chromium", "--use-fake-device-for-media-stream") as browser:
        yield browser


@pytest.fixture
def url(app):
    with serving_in_thread(app) as url:
        yield url


@pytest.fixture
def page(browser, url):
    with opened(browser, url, FULL) as page:
        yield page


def press(page, *labels):
    for label in labels:
        page.get_by_role("button", name=label, exact=True).click()


def offer(page, name, *uploads):
    drop(page, "#enrol", *uploads)
    page.get_by_label("Name").fill(name)
    press(page, "Enrol")


def expect_status(page, card, tone, text):
    expect(page.locator(f"{card} .status.{tone}")).to_contain_text(text)


def test_an_addition_says_what_was_kept_and_what_was_not(bank, page):
    offer(page, "Ana", upload(1, 5), upload(3, 6), SILENCE)
    press(page, "Add these takes")
    expect_status(page, "#enrol", "warn", "Added 1 take to Ana, who now has 3. 2 takes were left")
    outcome = ["Kept", re.compile("Left out.+(other words|another)"), "Left out. No voice"]
    expect(page.locator("#outcome li")).to_contain_text(outcome)
    assert bank.take_counts["Ana"] == 3


def test_a_take_that_this_person_has_is_a_duplicate_and_is_never_called_added(page):
    offer(page, "Bo", upload(2))
    expect_status(page, "#enrol", "warn", "Enrolled Bo with 1 take. More takes")
    drop(page, "#enrol", upload(2))
    for name, badge in [("", "duplicate"), ("Cy", "another name"), ("Bo", "duplicate")]:
        page.get_by_label("Name").fill(name)
        expect(page.locator("#takes .badge")).to_contain_text(badge)
    expect(page.locator("#addition")).to_contain_text("more takes of Bo")
    press(page, "Enrol", "Add these takes")
    expect_status(page, "#enrol", "bad", "No take was added. Bo still has 1 take.")


def test_the_takes_in_one_recording_are_shown_with_it(bank, page, monkeypatch):
    feedback = [
        TakeFeedback("a.wav, part 1", used=True),
        TakeFeedback("a.wav, part 2", used=True, problems=("noisy",)),
        TakeFeedback("b.wav", used=False, problems=("too short",)),
    ]
    monkeypatch.setattr(bank, "review", lambda recordings, name: feedback)
    drop(page, "#enrol", ("a.wav", b"a"), ("b.wav", b"b"))
    expect(page.locator("#takes .badge")).to_have_text(["2 takes", "too short"])
    expect(page.locator("#takes li").first).to_contain_text("2: noisy")


def test_replacing_says_what_is_lost_and_asks_first(bank, page):
    offer(page, "Ana", upload(1, 5))
    press(page, "Replace the old takes")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("erases the 2 takes.+the 1 take"))
    page.keyboard.press("Enter")  # The focus is on Cancel.
    press(page, "Enrol", "Replace the old takes")
    assert bank.take_counts["Ana"] == 2
    press(page, "Erase 2 takes")
    expect_status(page, "#enrol", "warn", "Replaced the takes of Ana, who now has 1.")


def test_a_name_that_differs_only_in_case_or_accents_is_questioned(bank, page):
    offer(page, "ana", upload(1, 5))
    press(page, "Yes, this is Ana", "Add these takes")
    expect_status(page, "#enrol", "good", "Added 1 take to Ana")
    offer(page, "Aná", upload(2))
    press(page, "No, someone else")
    expect(page.locator("#speakers bdi")).to_have_text(["Ana", "Aná", "민수"])


def test_leaving_warns_only_while_takes_are_not_enrolled(page):
    warnings = []
    page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.dismiss()))
    page.get_by_label("Name").click()  # Browsers warn only someone who has used the page.
    drop(page, "#enrol", upload(2))
    with page.expect_event("dialog"):
        page.evaluate("setTimeout(() => location.reload())")
    page.get_by_label("Name").fill("Bo")
    press(page, "Enrol")
    expect(page.locator("#speakers li")).to_have_count(3)
    page.reload()
    assert warnings == ["beforeunload"]


def test_a_refusal_gives_advice_and_the_scores_against_the_mark(page):
    drop(page, "#identify", upload(STRANGER))
    expect(page.locator("#verdict")).to_contain_text(re.compile("Not recognised.+add takes"))
    mark, *scores = page.locator("#pass-mark, #candidates .score").all_inner_texts()
    assert len(scores) == 2
    assert all(float(score.replace("−", "-")) < float(mark) for score in scores)
    drop(page, "#identify", upload(1, other_phrase=True))
    expect(page.locator("#verdict")).to_contain_text("Wrong phrase")
    expect(page.locator("#candidates tbody tr").first).to_contain_text(
        "other words", use_inner_text=True
    )


def test_a_verdict_and_old_errors_go_when_a_new_attempt_starts(page):
    offer(page, "Bo")
    expect_status(page, "#enrol", "bad", "at least one take")
    drop(page, "#identify", upload(1))
    expect(page.locator("#verdict strong")).to_have_text("Ana")
    expect(page.locator("#verdict span")).to_contain_text(re.compile(r"at 0.\d to 0.\d s"))
    expect(page.locator("#enrol .status")).to_be_empty()

    page.evaluate("""() => {
        const denial = new DOMException("", "NotAllowedError");
        navigator.mediaDevices.getUserMedia = () => Promise.reject(denial);
    }""")
    press(page, "Speak")
    expect_status(page, "#identify", "bad", "The microphone is blocked")
    expect(page.locator("#verdict")).to_be_hidden()
    expect(page.locator("#candidates")).to_be_hidden()


def test_a_late_answer_is_not_shown_for_a_later_attempt(bank, page, monkeypatch):
    identify, go_on = bank.identify, threading.Event()

    def slow_for_ana(recording, **options):
        answer = identify(recording, **options)
        assert answer.speaker != "Ana" or go_on.wait(60)
        return answer

    monkeypatch.setattr(bank, "identify", slow_for_ana)
    drop(page, "#identify", upload(1))
    drop(page, "#identify", upload(STRANGER))
    expect(page.locator("#verdict strong")).to_have_text("Not recognised")
    with page.expect_event("requestfinished"):
        go_on.set()
    page.wait_for_timeout(200)
    expect(page.locator("#verdict strong")).to_have_text("Not recognised")


def test_a_file_that_changes_on_disk_is_named_as_the_cause(page, tmp_path):
    page.locator("#enrol [type=file]").set_input_files(toy.save(tmp_path / "a.wav", toy.take(2)))
    expect(page.locator("#takes .badge")).to_have_text("good")
    (tmp_path / "a.wav").write_bytes(b"edited")
    page.get_by_label("Name").fill("Bo")
    press(page, "Enrol")
    expect_status(page, "#enrol", "bad", "a.wav cannot be read: it has changed")


def test_a_bad_token_is_named_as_the_cause(page, url):
    assert "token" not in page.url
    page.goto(f"{url}#token=stale")
    expect_status(page, "#gate", "bad", "token is wrong")
    page.get_by_label("Token").fill("열려라")
    page.keyboard.press("Enter")
    expect_status(page, "#gate", "bad", "only ASCII")
    page.get_by_label("Token").fill(FULL)
    page.keyboard.press("Enter")
    expect(page.locator("#speakers li")).to_have_count(2)


def test_a_recognise_token_gets_only_the_card_that_it_can_use(browser, url):
    with opened(browser, url, DOOR) as page:
        drop(page, "#identify", upload(1))
        expect(page.locator("#verdict strong")).to_have_text("Ana")
        expect(page.locator("main .card:visible")).to_have_count(1)
        expect(page.locator("#candidates")).to_be_hidden()


def test_takes_are_seen_and_dropped_by_keyboard(bank, page):
    _, second = bank.takes("Ana")
    page.get_by_role("button", name="Ana 2 takes").focus()
    page.keyboard.press("Enter")
    expect(page.locator("#held li")).to_have_count(2)
    for key in ["Tab", "Enter", "Shift+Tab", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#held li")).to_have_count(1)
    expect(page.get_by_label("Drop take 1 of Ana")).to_be_disabled()
    assert bank.takes("Ana") == [second]


def test_any_name_stays_text_and_fits_a_phone(page):
    name = "<img src=x onerror=alert(1)>/" + "long" * 30
    page.set_viewport_size({"width": 320, "height": 640})
    offer(page, name, upload(2, 0), upload(2, 1), (f"{name}.txt", b"notes"))
    expect(page.locator("#speakers bdi")).to_have_text([name, "Ana", "민수"])
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.locator("#speakers .open").first.click()
    drop(page, "#identify", upload(2))
    expect(page.locator("#verdict strong")).to_have_text(name)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    expect(page.locator("img")).to_have_count(0)

    press(page, f"Remove {name}", "Erase")
    expect(page.locator("#speakers bdi")).to_have_text(["Ana", "민수"])
    expect(page.locator("#verdict")).to_be_hidden()
    drop(page, "#identify", ("notes.txt", b"notes"))
    expect_status(page, "#identify", "bad", "notes.txt: it is not audio")


def test_hands_free_shows_each_phrase_for_a_while_and_stops_when_told(bank, page):
    script = []

    class Prompted(ScriptedListener):
        def feed(self, chunk):
            return super().feed(script.pop()) if script else []

    bank.listen, verdict = Prompted, page.locator("#verdict strong")
    page.clock.install()
    press(page, "Hands-free")
    expect(page.locator("#identify .status")).to_contain_text("Listening")
    for heard, shown in [
        (phrase("Ana", is_genuine=False), "Not recognised"),
        (phrase("Ana"), "Ana"),
    ]:
        script.append(heard)
        expect(verdict).to_have_text(shown)
    page.clock.fast_forward(5000)
    expect(verdict).to_be_hidden()

    for stop in [lambda: page.keyboard.press("Escape"), lambda: press(page, "Record a take")]:
        expect(page.locator("#hands-free")).to_have_attribute("aria-pressed", "true")
        stop()
        expect(page.locator("#hands-free")).to_have_attribute("aria-pressed", "false")
        expect(page.locator("#identify .status")).to_be_empty()
        press(page, "Hands-free")


def test_hands_free_says_why_it_is_not_listening(browser, bank):
    app = create_app(bank, token=FULL, max_streams=0)
    with serving_in_thread(app) as url, opened(browser, url, FULL) as page:
        press(page, "Hands-free")
        expect_status(page, "#identify", "bad", "limit of 0 streams")
        expect(page.locator("#hands-free")).to_have_attribute("aria-pressed", "false")
        page.evaluate("sessionStorage.token = 'stale'")
        press(page, "Hands-free")
        expect_status(page, "#gate", "bad", "token is wrong")
