"""Banks with a network, on synthetic voices."""

import functools
import json
import shutil

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from speakerid import BankError, ModelError, SettingsError, SpeakerBank
from speakerid.bank.exports import EXPORT_FILE
from speakerid.cli import main
from speakerid.network.embedder import Embedder
from speakerid.network.network import Network
from speakerid.recipes.base import Evidence
from speakerid.recipes.rescoring import rescored
from speakerid.synthetic import OTHER_PHRASE, Voice
from tests.network import graphs

NAMES = ["Ana", "Bo", "민수"]


@functools.cache
def said(seed, take=9):
    return Voice.from_seed(seed).say(take=take)


FAMILY = {name: [said(seed, take) for take in range(3)] for seed, name in enumerate(NAMES)}


@pytest.fixture
def runs(monkeypatch):
    """The number of frames that each run of a network is given."""
    seen, run = [], Embedder._run
    monkeypatch.setattr(Embedder, "_run", lambda self, x: seen.append(len(x)) or run(self, x))
    return seen


@pytest.fixture
def path(tmp_path, tiny_network):
    """A family's bank, whose network is in a folder of its own."""
    (tmp_path / "networks").mkdir()
    network = shutil.copy(tiny_network, tmp_path / "networks")
    with SpeakerBank(tmp_path / "family.db", embedder=network) as bank:
        bank.enroll_many(FAMILY)
    return tmp_path / "family.db"


def scores(bank, probe):
    return {one.name: one.score for one in bank.identify(probe).candidates}


def test_a_useless_network_changes_nothing_and_costs_a_probe_nothing(tmp_path, runs):
    deaf = graphs.tiny()
    deaf.graph.initializer[0].raw_data = bytes(80 * 32 * 4)
    with SpeakerBank() as plain, SpeakerBank(embedder=graphs.saved(deaf, tmp_path / "a")) as bank:
        plain.enroll_many(FAMILY)
        bank.enroll_many(FAMILY)
        runs.clear()
        assert scores(bank, said(1)) == pytest.approx(scores(plain, said(1)), abs=1e-4)
    assert not runs


@pytest.mark.usefixtures("trusted")
def test_the_bank_finds_its_own_network_and_fuses_it(path):
    with SpeakerBank() as plain, SpeakerBank(path) as bank:
        plain.enroll_many(FAMILY)
        fused = scores(bank, said(1))
        assert bank.identify(said(1)).speaker == "Bo"
        assert bank.identify(said(50)).speaker is None
        assert fused["Bo"] != pytest.approx(scores(plain, said(1))["Bo"])
        assert bank.verify("Bo", said(1)).score == pytest.approx(fused["Bo"])
        quiet = said(1)[0] / 10, 16000
        assert scores(bank, quiet) == pytest.approx(fused, abs=0.01)


@pytest.mark.usefixtures("trusted")
def test_the_network_hears_only_phrases(path, runs):
    other = Voice.from_seed(1).say(OTHER_PHRASE)
    with SpeakerBank(path) as bank:
        runs.clear()
        assert not bank.identify(other)
        assert not runs
        listener = bank.listen()
        stream = np.concatenate([other[0], said(1)[0], other[0]])
        assert [event.speaker for event in listener.feed(stream) + listener.flush()] == ["Bo"]
    assert len(runs) == 1
    assert runs[0] < 200


def test_a_voice_that_comes_to_pass_loses_the_benefit_of_the_doubt_about_its_words():
    stranger = Evidence(np.arange(2), np.zeros(2), phrase=np.ones(2), fit=-np.ones(2))
    assert rescored(stranger, np.array([0.5, 3])).phrase.tolist() == [1, -1]


def test_in_free_speech_the_network_finds_someone_whom_supervectors_miss(tiny_network, monkeypatch):
    monkeypatch.setattr("speakerid.recipes.fused.embeddings.second_share", np.ones_like)
    with SpeakerBank(recipe="free-speech", embedder=tiny_network) as bank:
        bank.enroll_many({str(seed): said(seed) for seed in range(12)})
        with SpeakerBank(recipe="free-speech") as plain:
            plain.enroll_many({str(seed): said(seed) for seed in range(12)})
            worst = plain.identify(said(0, 1), top=12).candidates[-1].name
        last = bank.voiceprint(worst).detail["network"]
        monkeypatch.setattr("speakerid.recipes.fused.embeddings.Embeddings.vector", lambda *_: last)
        assert bank.identify(said(0, 1), top=1).candidates[0].name == worst


def test_another_network_is_refused_by_name(path, tmp_path):
    other = graphs.saved(graphs.tiny(seed=1), tmp_path / "other.onnx")
    before = path.read_bytes()
    with pytest.raises(
        SettingsError, match=r"keeps the network .*tiny\.onnx.*other\.onnx is another"
    ):
        SpeakerBank(path, embedder=other)
    assert path.read_bytes() == before
    shutil.copy(other, tmp_path / "networks" / "tiny.onnx")
    with SpeakerBank(path) as bank, pytest.raises(ModelError, match="is now another file"):
        bank.identify(said(1))


def test_without_its_file_a_bank_says_how_to_point_to_it_and_can_still_forget(path, tmp_path):
    moved = (tmp_path / "networks" / "tiny.onnx").rename(tmp_path / "moved.onnx")
    with SpeakerBank(path) as bank:
        with pytest.raises(ModelError, match=r"tiny\.onnx.*no such file.*--embedder"):
            bank.identify(said(1))
        bank.remove("Ana")
    SpeakerBank(path, embedder=moved).close()
    with SpeakerBank(path) as bank:
        assert bank.embedder == str(moved)
        assert bank.identify(said(1)).speaker == "Bo"


def test_a_bank_and_its_network_can_move_together(path, tmp_path):
    (tmp_path / "networks").rename(tmp_path / "elsewhere")
    with SpeakerBank(path.rename(tmp_path / "elsewhere" / "family.db")) as bank:
        assert bank.identify(said(1)).speaker == "Bo"


def test_a_removed_speakers_embeddings_are_gone(path):
    with SpeakerBank(path) as bank:
        vector = bank.voiceprint("Ana").detail["network"].tobytes()
        assert vector in path.read_bytes()
        bank.remove("Ana")
    assert vector not in path.read_bytes()


def test_a_network_cannot_be_added_later_and_a_bad_one_makes_no_bank(tmp_path, tiny_network):
    SpeakerBank(tmp_path / "plain.db").close()
    with pytest.raises(SettingsError, match="keeps no audio, so everyone must enrol again"):
        SpeakerBank(tmp_path / "plain.db", embedder=tiny_network)
    with pytest.raises(ModelError, match="no such file"):
        SpeakerBank(tmp_path / "new.db", embedder=tmp_path / "gone.onnx")
    with pytest.raises(SettingsError, match="only with"):
        SpeakerBank(tmp_path / "new.db", recipe="paper", embedder=tiny_network)
    assert not (tmp_path / "new.db").exists()


@pytest.mark.usefixtures("trusted")
def test_exports_carry_embeddings_to_banks_with_the_same_network(path, tmp_path, tiny_network):
    network = Network.measure(tiny_network)
    with SpeakerBank(path) as bank, SpeakerBank(embedder=network) as twin, SpeakerBank() as plain:
        bank.export_speakers(tmp_path / "all", NAMES)
        twin.import_speakers(tmp_path / "all")
        assert scores(twin, said(1)) == pytest.approx(scores(bank, said(1)))
        plain.import_speakers(tmp_path / "all")
        assert plain.identify(said(1)).speaker == "Bo"
        plain.export_speakers(tmp_path / "plain", "Bo")
        with pytest.raises(BankError, match="not made with this bank's network"):
            twin.import_speakers(tmp_path / "plain", existing="replace")

        header, arrays = EXPORT_FILE.read(tmp_path / "all")
        EXPORT_FILE.write(tmp_path / "bad", header, arrays | {"0.0.embedding": np.ones(3, "f")})
        with pytest.raises(BankError, match="embedding must be 32 numbers"):
            twin.import_speakers(tmp_path / "bad", existing="replace")


def test_the_commands_take_an_embedder(tmp_path, tiny_network, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for take in range(3):
        soundfile.write(f"{take}.wav", *said(1, take))
    run = functools.partial(CliRunner().invoke, main)
    enrolled = run(["enroll", "b.db", "Bo", "0.wav", "1.wav", "--embedder", str(tiny_network)])
    assert enrolled.exit_code == 0, enrolled.output
    assert json.loads(run(["identify", "b.db", "2.wav", "--json"]).stdout)["speaker"] == "Bo"
    other = graphs.saved(graphs.tiny(seed=1), tmp_path / "other.onnx")
    refused = run(["verify", "b.db", "Bo", "2.wav", "--embedder", other.name])
    assert (refused.exit_code, "is another file" in refused.stderr) == (2, True)
