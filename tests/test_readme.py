"""The README's examples, run as written on synthetic voices."""

import re
import shlex
from pathlib import Path

import pytest
import soundfile
from click.testing import CliRunner

from speakerid.cli import main
from speakerid.synthetic import Voice

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "data_specs/README.md"]


def examples(language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)


@pytest.fixture
def recordings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["minsu", "ana", "bo"]):
        for take in (1, 2, 3):
            soundfile.write(f"{name}-{take}.wav", *Voice.from_seed(seed).say(take=take))
    soundfile.write("door.wav", *Voice.from_seed(1).say())


@pytest.mark.usefixtures("recordings")
def test_the_commands_name_the_speaker():
    (session,) = examples("console")
    results = [CliRunner().invoke(main, shlex.split(line)[2:]) for line in session.splitlines()]
    assert [result.exit_code for result in results] == [0, 0, 0, 0]
    assert "Ana" in results[-1].stdout.splitlines()[0]


@pytest.mark.usefixtures("recordings")
def test_the_program_names_the_speaker(capsys):
    (program,) = examples("python")
    exec(program, {})
    assert capsys.readouterr().out == "Ana\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
