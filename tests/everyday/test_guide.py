"""The Python examples in the pages about banks run, one after the other."""

import re
from pathlib import Path

import soundfile

from speakerid.synthetic import Voice
from tests.everyday.forms import FORMS

DOCS = Path(__file__).resolve().parents[2] / "docs"


def test_the_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    voice = Voice.from_seed(0)
    for take, name in enumerate(["door.wav", "take1.wav", "take3.wav"]):
        soundfile.write(name, *voice.say(take=take))
    Path("take2.m4a").write_bytes(FORMS["m4a"](voice.say(take=3)[0]))

    for page in ("guide.md", "reference.md", "formats.md", "inputs.md"):
        examples = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
        assert examples
        exec("\n".join(examples), {})
    assert "Hello, 민수\nCome in\n" in capsys.readouterr().out
