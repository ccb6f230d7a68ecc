"""Headerless files on the command line."""

import json
from pathlib import Path

import pytest
import soundfile
from click.testing import CliRunner

from speakerid import recipes
from speakerid.cli import main
from tests.bank.toy import open_bank, take

STATED = "--encoding mulaw --rate 8000"


def run(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def calls(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(recipes.RECIPES, "toy", "tests.bank.toy:ToyRecipe")
    open_bank("voices.db").close()
    for voice, name in enumerate(["Ana", "Bo"]):
        Path("calls", name).mkdir(parents=True)
        for number in range(2):
            recording = take(voice, number, rate=8000, noise=1e-3)
            soundfile.write(f"calls/{name}/{number}.ul", *recording, "ULAW", format="RAW")
    probe = take(0, 9, rate=8000, noise=1e-3)
    soundfile.write("probe.ul", *probe, "ULAW", format="RAW")
    soundfile.write("probe.wav", *probe, "ULAW")


def test_each_command_reads_them_as_it_would_with_a_header():
    assert run(f"enroll voices.db --manifest calls {STATED}").exit_code == 0
    found = run(f"identify voices.db probe.ul probe.wav --json {STATED}")
    bare, with_header = map(json.loads, found.stdout.splitlines())
    assert (bare["file"], bare["speaker"]) == ("probe.ul", "Ana")
    assert bare["candidates"] == with_header["candidates"]
    assert run(f"verify voices.db Ana probe.ul {STATED}").exit_code == 0
    assert run(f"review voices.db probe.ul --name Ana {STATED}").exit_code == 0
    assert "3 takes" in run(f"enroll voices.db Ana probe.ul --existing add {STATED}").stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "state its encoding"),
        ("--rate 8000", "both --encoding and --rate"),
        ("--encoding alaw", "both --encoding and --rate"),
        ("--channels 2", "both --encoding and --rate"),
        ("--encoding gsm --rate 8000", "one of mulaw, alaw, s16le, s16be"),
        ("--encoding alaw --rate 8", "sample rate is 8 Hz"),
    ],
)
def test_a_mistake_is_explained(options, cause):
    result = run(f"identify voices.db probe.ul {options}")
    assert result.exit_code == 2
    assert cause in result.stderr
