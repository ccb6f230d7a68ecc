"""The bank's commands, with a toy recipe."""

import json
import unicodedata
from pathlib import Path

import pytest
from click.testing import CliRunner

from speakerid import SpeakerBank, recipes
from speakerid.cli import main
from tests.bank.toy import open_bank, save, take, takes


def run(*arguments):
    result = CliRunner().invoke(main, list(arguments), catch_exceptions=False)
    assert "Traceback" not in result.stderr
    return result


def json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(recipes.RECIPES, recipes.DEFAULT_RECIPE, "tests.bank.toy:ToyRecipe")
    with open_bank("voices.db") as bank:
        bank.enroll_many({"민수": takes(1), "Ana": takes(2)})
    save("ana.wav", take(2, 9))
    save("stranger.wav", take(3))
    Path("notes.wav").write_text("not audio")


def test_enroll_prints_feedback_on_each_take():
    Path("empty.wav").touch()
    result = run("enroll", "voices.db", "Bo", "stranger.wav", "empty.wav")
    assert result.exit_code == 0
    assert result.stdout.splitlines() == [
        "Enrolled Bo with 1 take. "
        "Add more: with fewer than 3 good takes, they are refused more often.",
        "  stranger.wav: good (used)",
        "  empty.wav: the file is empty (not used)",
    ]
    assert run("list", "voices.db").stdout.splitlines() == ["Ana", "Bo", "민수"]


def test_enroll_as_json():
    (printed,) = json_lines(
        run("enroll", "voices.db", "Ana", "ana.wav", "--existing=add", "--json")
    )
    assert printed == {
        "name": "Ana",
        "enrolled": True,
        "takes": [{"recording": "ana.wav", "used": True, "problems": [], "detail": None}],
        "total_takes": 3,
        "more_takes_advised": False,
    }


def test_a_new_bank_keeps_the_settings_it_is_given():
    result = run("enroll", "new.db", "Ana", "ana.wav", "--set", "ballast=7")
    assert "new bank" in result.stderr
    assert json_lines(run("list", "new.db", "--json")) == [
        {
            "recipe": recipes.DEFAULT_RECIPE,
            "settings": {"ballast": 7, "population_limit": 8},
            "speakers": [{"name": "Ana", "takes": 1}],
        }
    ]


def test_enroll_everyone_in_a_folder_or_the_enrolment_rows_of_a_table():
    for voice, name in enumerate([unicodedata.normalize("NFD", "지수"), "007", "Mute"]):
        Path("people", name).mkdir(parents=True)
        save(Path("people", name, "1.wav"), take(10 + voice, noise=9 if name == "Mute" else 1e-4))
    result = run("enroll", "new.db", "--manifest", "people")
    assert result.exit_code == 2
    assert "Did not enrol Mute" in result.stdout
    Path("list.csv").write_text("path,speaker,role\nana.wav,Ana,enroll\nstranger.wav,Bo,stranger\n")
    assert run("enroll", "new.db", "--manifest", "list.csv").exit_code == 0
    assert run("list", "new.db").stdout.splitlines() == ["007", "Ana", "지수"]


@pytest.mark.parametrize(
    ("files", "status"),
    [(["ana.wav"], 0), (["stranger.wav", "ana.wav"], 1), (["notes.wav", "stranger.wav"], 2)],
)
def test_identify_answers_for_every_file_and_exits_with_the_worst(files, status):
    result = run("identify", "voices.db", *files, "--json")
    assert result.exit_code == status
    assert [line["file"] for line in json_lines(result)] == files


def test_identify_prints_what_the_library_returns():
    with SpeakerBank("voices.db") as bank:
        found = bank.identify("ana.wav", top=1)
    (best,) = found.candidates
    (printed,) = json_lines(run("identify", "voices.db", "ana.wav", "--top=1", "--json"))
    assert printed == {
        "file": "ana.wav",
        "speaker": "Ana",
        "candidates": [vars(best)],
        "reason": None,
        "start": found.start,
        "end": found.end,
    }
    lines = run("identify", "voices.db", "ana.wav", "stranger.wav", "--top=1").stdout.splitlines()
    assert lines[:3] == [
        "ana.wav: Ana",
        f"  {best.score:6.2f}  Ana",
        "stranger.wav: nobody (unknown voice)",
    ]


def test_verify():
    accepted = run("verify", "voices.db", "Ana", "ana.wav")
    assert (accepted.exit_code, accepted.stdout[:24]) == (0, "ana.wav: accepted as Ana")
    rejected = run("verify", "voices.db", "민수", "ana.wav", "--json")
    (printed,) = json_lines(rejected)
    assert (rejected.exit_code, printed["accepted"], printed["reason"]) == (
        1,
        False,
        "unknown voice",
    )


def test_backup_then_remove():
    assert json_lines(run("backup", "voices.db", "copy.db", "--json")) == [{"backup": "copy.db"}]
    assert json_lines(run("remove", "voices.db", "Ana", "--json")) == [{"removed": "Ana"}]
    assert run("identify", "voices.db", "ana.wav").exit_code == 1
    assert run("identify", "copy.db", "ana.wav").exit_code == 0


def test_names_cannot_steer_the_terminal():
    save("\x1b[2J.wav", take(3))
    shown = run("enroll", "voices.db", "\u202eBo", "\x1b[2J.wav").stdout
    assert "\\u202eBo" in shown
    assert "\\x1b[2J.wav" in shown


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("enroll voices.db Ana ana.wav", "already enrolled; use --existing add"),
        ("enroll voices.db Ana ana.wav 2.wav 3.wav --existing=replace", "3.wav: there is no such"),
        ("enroll voices.db Ana ana.wav notes.wav --existing=replace", "were not replaced"),
        ("enroll voices.db Mary Jane stranger.wav", "Jane: there is no such file"),
        ("enroll new.db Cy typo.wav", "typo.wav"),
        ("enroll new.db Cy notes.wav", "notes.wav"),
        ("enroll missing/new.db Cy ana.wav", "missing/new.db: cannot create"),
        ("enroll voices.db Bo notes.wav", "notes.wav"),
        ("enroll voices.db stranger.wav", "NAME and at least one FILE"),
        ("enroll voices.db stranger.wav ana.wav", "NAME is missing"),
        ("enroll voices.db ana.wav memo.m4a", "NAME is missing"),
        ("enroll voices.db Bo ana.wav --manifest .", "either"),
        ("enroll voices.db --manifest= --existing=replace", "the path is empty"),
        ("enroll voices.db Bo ana.wav --recipe paper", "keeps the"),
        ("enroll new.db Bo ana.wav --set ballast", "KEY=VALUE"),
        ("enroll new.db Bo ana.wav --set balast=1", "no setting 'balast'"),
        ("enroll ana.wav Bo stranger.wav", "not a speaker bank"),
        ("identify new.db ana.wav", "no such bank"),
        ("identify ana.wav voices.db", "not a speaker bank"),
        ("identify voices.db ana.wav --false-accept-rate 5", "0.01 for 1%"),
        ("verify voices.db Bo ana.wav", "nobody called 'Bo'"),
        ("verify voices.db Ana .", "folder"),
        ("list new.db", "no such bank"),
        ("remove new.db Ana", "no such bank"),
        ("remove voices.db Bo", "nobody called 'Bo'"),
        ("backup voices.db ana.wav", "never overwrites"),
        ("backup voices.db missing/copy.db", "cannot create"),
        ("enrol voices.db Bo ana.wav", "No such command"),
    ],
)
def test_a_mistake_gets_its_cause_and_changes_nothing(command, cause):
    before = {file: file.read_bytes() for file in Path().iterdir()}
    result = run(*command.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert {file: file.read_bytes() for file in Path().iterdir()} == before
