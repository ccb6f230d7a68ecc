"""The `export` and `import` commands."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from speakerid import SpeakerBank, recipes
from speakerid.cli import main
from tests.bank.toy import open_bank, take, takes


def run(command):
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert "Traceback" not in result.stderr
    return result


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(recipes.RECIPES, "toy", "tests.bank.toy:ToyRecipe")
    with open_bank("old.db", ballast=7) as bank:
        bank.enroll_many({"민수": takes(1, 3), "Ana": takes(2, 3)})


def test_a_new_bank_takes_the_recipe_that_the_file_needs():
    assert run("export old.db ana.speakers Ana").stdout == "Exported Ana to ana.speakers.\n"
    assert run("import new.db ana.speakers").stdout == "Enrolled Ana with 3 takes.\n"
    with SpeakerBank("new.db") as bank:
        assert (bank.speakers, bank.recipe.ballast) == (["Ana"], 7)
        assert bank.verify("Ana", take(2, 9))


def test_everyone_as_json_and_then_one_under_another_name():
    printed = json.loads(run("export old.db all --all --json").stdout)
    assert printed == {"export": "all", "speakers": ["Ana", "민수"]}
    assert "exactly one NAME" in run("import new.db all --as Bo").stderr
    assert json.loads(run("import new.db all Ana --as Bo --json").stdout)["name"] == "Bo"
    assert "--existing add" in run("import old.db all").stderr
    assert run("import old.db all --existing replace").exit_code == 0


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("export old.db Ana", "at least one NAME"),
        ("export old.db file Ana --all", "or --all"),
        ("export old.db file Bo", "nobody called 'Bo'"),
        ("export new.db file Ana", "no such bank"),
        ("import new.db old.db", "not a speaker export"),
        ("import all old.db", "not a speaker export"),
        ("import new.db all Bo", "nobody called 'Bo'"),
        ("import new.db all --set ballast=8", "made with ballast=7"),
    ],
)
def test_a_mistake_leaves_no_file(command, cause):
    run("export old.db all --all")
    result = run(command)
    assert result.exit_code == 2
    assert cause in result.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["all", "old.db"]
