"""The listener, on a stream in which it is known who says what when."""

import gc
import tracemalloc

import numpy as np
import pytest
import soxr

from speakerid import AudioError, SettingsError, SpeakerBank
from tests.listening.scenes import RATE, STRANGER, as_pcm, chatter, evening, phrase, takes

QUIET = np.random.default_rng(0).normal(0, 1e-4, RATE // 2)


def heard(listener, samples, size=512):
    chunks = (samples[at : at + size] for at in range(0, len(samples), size))
    return [event for chunk in chunks for event in listener.feed(chunk)] + listener.flush()


def names(events):
    return [event.speaker for event in events]


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_each_phrase_gives_one_event_soon_after_it(family, rate):
    stream, said = evening()
    stream = soxr.resample(np.concatenate([stream, QUIET]), RATE, rate)
    listener, size, events = family.listen(rate=rate), rate * 32 // 1000, []
    for at in range(0, len(stream), size):
        events += [(event, (at + size) / rate) for event in listener.feed(stream[at : at + size])]
    assert listener.flush() == []
    for (event, now), (name, (start, end)) in zip(events, said, strict=True):
        assert (event.speaker, event.reason) == (name, None)
        assert (event.start, event.end) == pytest.approx((start, end), abs=0.15)
        assert now - end < 0.4


@pytest.mark.parametrize("rate", [16000, 48000])
def test_events_do_not_depend_on_the_chunks(family, rate):
    stream = soxr.resample(evening()[0], RATE, rate)
    whole = heard(family.listen(rate=rate), stream, len(stream))
    assert names(whole) == ["Ana", "민수", "Bo"]
    listener = family.listen(rate=rate)
    cuts = np.sort(np.random.default_rng(rate).integers(0, len(stream), 400))
    events = [event for chunk in np.split(stream, [0, 1, *cuts]) for event in listener.feed(chunk)]
    assert events + listener.flush() == whole


def test_samples_may_come_in_any_form(family):
    pcm = as_pcm(evening()[0])
    integers = np.frombuffer(pcm, "<i2")
    expected = heard(family.listen(), pcm)
    assert len(expected) == 3
    for form in (integers, integers[:, None], integers.tolist(), integers / 32768, memoryview(pcm)):
        assert heard(family.listen(), form) == expected
    assert names(heard(family.listen(), integers / 1e6 + 0.1)) == names(expected)


BAD_CHUNKS = [
    (np.array([0.0, np.nan]), "NaN"),
    (np.array([1e300]), "full scale"),
    (np.zeros((512, 2)), r"shape \(512, 2\)"),
    (b"abc", "even number"),
    ("text", "real numbers"),
    (None, "real numbers"),
    ([[1], [2, 3]], "rows differ"),
]


def test_a_bad_chunk_is_named_and_counts_for_nothing(family):
    stream, listener = evening()[0], family.listen()
    events = listener.feed(stream[:40_000])
    for chunk, cause in BAD_CHUNKS:
        with pytest.raises(AudioError, match=cause):
            listener.feed(chunk)
    assert events + heard(listener, stream[40_000:]) == heard(family.listen(), stream)


def test_bad_settings_are_refused_at_once(family):
    for settings in ({"rate": 16}, {"rate": "16000"}, {"rate": np.nan}, {"false_accept_rate": 5}):
        with pytest.raises(SettingsError, match="rate must be"):
            family.listen(**settings)
    with pytest.raises(SettingsError, match="passphrase"):
        SpeakerBank(recipe="free-speech").listen()


def test_the_clock_goes_on_after_a_flush(family):
    listener = family.listen()
    assert listener.flush() == []
    (first,), (second,) = (heard(listener, phrase("Ana")) for _ in range(2))
    assert second.start - first.start == pytest.approx(len(phrase("Ana")) / RATE, abs=0.002)


def test_refused_voices_give_events_on_request(family):
    stream = np.concatenate([chatter("Bo"), phrase("Ana")])
    assert heard(family.listen(false_accept_rate=1e-12), stream) == []
    (event,) = heard(family.listen(false_accept_rate=1e-12, rejections=True), stream)
    assert (event.speaker, event.reason) == ("Ana", "unknown voice")


def test_it_sees_changes_that_another_process_makes(tmp_path):
    def feed(*parts):
        return names(listener.feed(np.concatenate(parts)))

    with SpeakerBank(tmp_path / "voices.db") as bank, SpeakerBank(bank.path) as other:
        listener, own = bank.listen(), phrase("Ana")
        assert feed(own, QUIET, QUIET) == []
        other.enroll("Ana", takes("Ana"))
        assert feed(own, QUIET) == ["Ana"]
        feed(own[: len(own) // 2])
        other.enroll("Bo", takes("Bo"))
        assert feed(own[len(own) // 2 :], phrase("Bo"), QUIET) == ["Ana", "Bo"]
        feed(own[: len(own) // 2])
        other.remove("Ana")
        assert feed(own[len(own) // 2 :], QUIET) == []


def test_it_keeps_nothing_of_what_is_long_past(family):
    stream = np.concatenate([evening()[0], np.zeros(RATE), phrase(STRANGER)])
    listener, sizes = family.listen(rejections=True), []
    listener.feed(stream)
    tracemalloc.start()
    try:
        for _ in range(4):
            assert "Ana" in names(listener.feed(stream))
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert sizes[-1] - sizes[0] < len(stream) // 4
