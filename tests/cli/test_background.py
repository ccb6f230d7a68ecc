import json

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from speakerid import SpeakerBank
from speakerid.cli.background import background
from speakerid.errors import ModelError
from speakerid.recipes.passphrase.background import SHIPPED, load_background, shipped_background
from speakerid.synthetic import Voice


def corpus(folder, speakers):
    for seed in range(100, 100 + speakers):
        (folder / str(seed)).mkdir(parents=True)
        for take in range(2):
            soundfile.write(
                folder / str(seed) / f"{take}.wav", *Voice.from_seed(seed).say(take=take)
            )
    return folder


def train(folder, out):
    arguments = [str(folder), "--out", str(out), "--jobs", "1", "--json"]
    return json.loads(CliRunner().invoke(background, arguments, catch_exceptions=False).stdout)


def test_a_bank_is_built_on_ones_own_background(tmp_path):
    folder, out = corpus(tmp_path / "corpus", 20), tmp_path / "own.model"
    soundfile.write(folder / "100" / "silent.wav", np.zeros(16000), 16000)
    report = train(folder, out)
    assert (report["speakers"], report["recordings"]) == (20, 40)
    assert report["skipped"] == [f"{folder / '100' / 'silent.wav'}: no speech"]
    assert report["borrowed"] == []

    own, shipped = load_background(out), shipped_background()
    assert own.keys() == shipped.keys()
    assert not np.array_equal(own["wide.voice.centre"], shipped["wide.voice.centre"])
    bank = SpeakerBank(background=out)
    bank.enroll_many({str(s): [Voice.from_seed(s).say(take=t) for t in (1, 2, 3)] for s in (0, 1)})
    assert bank.identify(Voice.from_seed(1).say()).candidates[0].name == "1"
    assert sum(bool(bank.identify(Voice.from_seed(s).say())) for s in range(10, 30)) <= 1


def test_too_few_speakers_are_refused(tmp_path):
    with pytest.raises(ModelError, match="at least 20 people; found 3"):
        train(corpus(tmp_path / "corpus", 3), tmp_path / "own.model")
    assert [path.name for path in tmp_path.iterdir()] == ["corpus"]


def test_another_file_is_not_replaced(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("keep me")
    with pytest.raises(ModelError, match="will not be replaced"):
        train(corpus(tmp_path / "corpus", 1), notes)
    assert notes.read_text() == "keep me"


def test_the_shipped_background_is_small():
    assert SHIPPED.stat().st_size < 3_000_000
