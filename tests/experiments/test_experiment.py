import csv
import dataclasses
import json
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
import soundfile

from speakerid import SpeakerBank
from speakerid.errors import AudioError, ManifestError, SettingsError
from speakerid.executor import Executor, open_executor
from speakerid.experiments.experiment import run_experiment
from speakerid.experiments.protocol import Protocol
from speakerid.experiments.spec import EXTRAS, Published, Spec, Sweep, System
from speakerid.manifest import Row, read_manifest
from speakerid.recipes import make_recipe
from speakerid.reporting import metrics
from tests.experiments.corpus import NAMES, write_corpus

SMALL = {"n_states": 2, "n_mix": 2, "prune_threshold": 0, "pca": 0}
PLAIN = Spec((System("small", "paper", SMALL),))
EVERYTHING = Spec(PLAIN.systems, extras=EXTRAS, draws=4)


def run(rows, spec, out, executor=None, **options):
    executor = executor or Executor()
    return run_experiment(rows, spec, out, source="test", executor=executor, **options)


def enrolled(takes):
    bank = SpeakerBank(recipe=make_recipe("paper", SMALL))
    bank.enroll_many(takes)
    return bank


def of_role(rows, role):
    return [row for row in rows if row.role == role]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.text, self.links = [], []
        self.feed(path.read_text("utf-8"))

    def handle_data(self, data):
        self.text.append(data.strip())

    def handle_starttag(self, tag, attrs):
        self.links += [value for name, value in attrs if name.endswith(("src", "href"))]


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    return read_manifest(write_corpus(tmp_path_factory.mktemp("corpus")))


@pytest.fixture(scope="module")
def protocol(rows):
    return Protocol.from_rows(rows, enroll_sessions=1, enroll_takes=5)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("out")


@pytest.fixture(scope="module")
def result(rows, out):
    return run(rows, EVERYTHING, out)


def test_every_figure_is_what_a_user_of_the_bank_would_count(rows, protocol, result):
    tests, strangers, wrong = (of_role(rows, r) for r in ("test", "stranger", "wrong_phrase"))
    with enrolled(protocol.takes) as bank:
        found = [(row.speaker, bank.identify(row.path)) for row in tests]
        claims = [(n == row.speaker, bank.verify(n, row.path)) for row in tests for n in NAMES]
        counted = {
            "identification_error": [
                not answer.candidates or answer.candidates[0].name != who for who, answer in found
            ],
            "true_speakers_accepted": [claim.accepted for true, claim in claims if true],
            "impostors_accepted": [claim.accepted for true, claim in claims if not true],
            "strangers_accepted": [bool(bank.verify(n, r.path)) for r in strangers for n in NAMES],
            "wrong_phrases_accepted": [bool(bank.verify(r.speaker, r.path)) for r in wrong],
            "correctly_named": [answer.speaker == who for who, answer in found],
            "wrongly_named": [answer.speaker not in (who, None) for who, answer in found],
            "strangers_named": [bool(bank.identify(row.path)) for row in strangers],
            "eer": metrics.equal_error_rate(
                [-np.inf if claim.score is None else claim.score for _, claim in claims],
                [true for true, _ in claims],
            ),
        }
    figures = result.systems[0].runs["clean"]
    assert {name: getattr(figures, name).value for name in counted} == pytest.approx(
        {name: np.mean(events) for name, events in counted.items()}
    )
    assert figures.identification_error.value >= 2 / len(tests)
    assert (figures.unscored_tests, figures.tests) == (1, len(tests))


@pytest.mark.parametrize("size", [1, 5])
def test_small_banks_count_what_a_user_would(protocol, result, size):
    impostors, true = [], []
    for small in protocol.small_banks(size, EVERYTHING.draws):
        with enrolled(small.takes) as bank:
            true += [bool(bank.verify(r.speaker, r.path)) for r in of_role(small.probes, "test")]
            outsiders = of_role(small.probes, "stranger")
            impostors += [bool(bank.verify(n, r.path)) for r in outsiders for n in small.takes]
    figures = result.systems[0].runs[f"bank of {size}"]
    assert figures.impostors_accepted.value == pytest.approx(np.mean(impostors))
    assert figures.true_speakers_accepted.value == pytest.approx(np.mean(true))


def test_the_scores_file_holds_the_banks_own_scores(protocol, result, out):
    def table(run):
        with (out / result.systems[0].score_files[run]).open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    clean, degraded = table("clean"), table("degraded")
    assert [line["path"] for line in clean] == [str(row.path) for row in protocol.probes]
    assert {line["speaker"] for line in clean} >= {"'=1+1", "'007", "민수"}
    assert (clean[-1]["reason"], clean[-1]["score Cy"]) == ("no speech", "")
    with enrolled(protocol.takes) as bank:
        expected = bank.verify("Bo", protocol.probes[0].path).score
    assert float(clean[0]["score Bo"]) == pytest.approx(expected, abs=1e-6)
    assert float(degraded[0]["score Bo"]) != pytest.approx(expected, abs=1e-6)


def test_only_results_are_left_and_the_json_has_them(result, out):
    scores = set(result.systems[0].score_files.values())
    assert {path.name for path in out.iterdir()} == {"report.html", "result.json", *scores}
    (saved,) = json.loads((out / "result.json").read_bytes())["systems"]
    assert saved["runs"] == dataclasses.asdict(result.systems[0])["runs"]
    assert list(saved["runs"]) == ["clean", "one-by-one", "degraded", "bank of 1", "bank of 5"]
    confusions = {confusion["speaker"]: confusion for confusion in saved["confusions"]}
    assert "민수" in confusions["Bo"]["mistaken_for"]


def test_a_sweep_is_set_beside_what_was_published(rows, tmp_path):
    published = Published(0.65, (4.5, 4.48), ((3.76,), (3.945, 3.6)))
    wide = System("<i>wide</i>", "paper", SMALL | {"n_mix": 3}, published=published)
    spec = Spec((*PLAIN.systems, wide), sweep=Sweep("n_states", (1, 2), "States"))
    result = run(rows, spec, tmp_path)
    assert [system.components for system in result.systems] == [[2], [2, 2], [3], [3, 3]]
    errors = [system.runs["clean"].identification_error.value for system in result.systems]
    (overall,) = result.baseline_differences
    by_step = np.subtract(errors[2:], errors[:2])
    assert overall.identification_error.value == pytest.approx(by_step.mean())
    assert [d.identification_error.value for d in result.differences] == pytest.approx(by_step)
    page = Page(tmp_path / "report.html")
    assert {"<i>wide</i>", "-0.65", "[4.48]", "[3.60]", "States"} <= set(page.text)
    assert all(link.startswith("#") for link in page.links)


def test_a_speaker_who_cannot_enrol_still_counts(rows, tmp_path):
    soundfile.write(tmp_path / "silent.wav", np.zeros(9000), 16000)
    first, *_ = of_role(rows, "stranger")
    rows = [row for row in rows if row.speaker == "민수"]
    rows += [Row(tmp_path / "silent.wav", "<mute>", "enroll"), Row(first.path, "<mute>", "test")]
    (system,) = run(rows, PLAIN, tmp_path).systems
    assert system.not_enrolled == ["<mute>"]
    assert system.runs["clean"].identification_error.value == pytest.approx(1 / 3)
    assert system.runs["clean"].unscored_tests == 1
    page = Page(tmp_path / "report.html")
    assert "1 of 3" in page.text
    assert any("<mute>" in text for text in page.text)


def test_the_scored_figures_are_those_of_a_corpus_without_the_unusable_rows(rows, tmp_path):
    soundfile.write(tmp_path / "silent.wav", np.zeros(9000), 16000)
    first, *_ = of_role(rows, "stranger")
    mute = [Row(tmp_path / "silent.wav", "mute", "enroll"), Row(first.path, "mute", "test")]
    *usable, silent = (row for row in rows if row.role != "stranger")
    whole, cleaned = (
        run(chosen, PLAIN, tmp_path).systems[0].runs["clean"]
        for chosen in ([*mute, *usable, silent], usable)
    )
    assert (whole.unscored_tests, cleaned.unscored_tests) == (2, 0)
    assert whole.identification_error.value > cleaned.identification_error.value > 0
    assert whole.eer.value > cleaned.eer.value > 0
    for figures in (whole, cleaned):
        assert figures.scored_identification_error == cleaned.identification_error
        assert figures.scored_eer == cleaned.eer


def test_one_speaker_has_decisions_but_no_identification_error(rows, tmp_path):
    rows = [row for row in rows if row.speaker == "민수" or row.role == "stranger"]
    (system,) = run(rows, EVERYTHING, tmp_path).systems
    assert system.runs["clean"].identification_error is None
    assert system.runs["clean"].strangers_named is not None


def test_every_unreadable_recording_is_listed_before_the_work(rows, tmp_path):
    for name in ("one.wav", "two.wav"):
        (tmp_path / name).write_text("not audio")
        rows = [*rows, Row(tmp_path / name, "Bo", "test")]
    with pytest.raises(AudioError, match=r"(?s)one\.wav.*two\.wav"):
        run(rows, PLAIN, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_enrolment_take_cannot_be_tested_under_another_name(rows, tmp_path):
    copy = shutil.copy(rows[0].path, tmp_path / "copy.wav")
    with pytest.raises(ManifestError, match=r"copy\.wav"):
        run([*rows, Row(copy, rows[0].speaker, "test")], PLAIN, tmp_path)


def test_a_wrong_setting_in_the_last_system_stops_the_first(rows, tmp_path):
    spec = Spec((*PLAIN.systems, System("typo", "paper", {"states": 3})))
    with pytest.raises(SettingsError, match="'states'"):
        run(rows, spec, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_more_scores_than_memory_should_hold_are_refused_at_once(tmp_path):
    rows = [Row(tmp_path, str(who), role) for who in range(15_000) for role in ("enroll", "test")]
    with pytest.raises(ManifestError, match="225,000,000 scores"):
        run(rows, PLAIN, tmp_path)


def test_two_processes_give_the_same_results(rows, result, out, tmp_path):
    with open_executor(jobs=2) as executor:
        found = run(rows, EVERYTHING, tmp_path, executor)
    assert found.systems[0].runs == result.systems[0].runs
    for name in result.systems[0].score_files.values():
        assert (tmp_path / name).read_bytes() == (out / name).read_bytes()
