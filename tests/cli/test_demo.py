import json
import shlex

from click.testing import CliRunner

from speakerid.cli import main


def test_the_demos_advice_works_and_a_second_demo_keeps_the_first(tmp_path):
    out, runner = tmp_path / "my demo", CliRunner()
    demo = runner.invoke(main, ["demo", "--speakers", "24", "--out", str(out)])
    assert demo.exit_code == 0
    assert "synthetic" in demo.stdout
    assert "synthetic" in (out / "report.html").read_text("utf-8")
    result = json.loads((out / "result.json").read_bytes())
    assert result["recordings"] == {"enroll": 24 * 5, "test": 24 * 10}

    advice = [shlex.split(line) for line in demo.stdout.splitlines() if "voices.db" in line]
    known, wrong_words, stranger, enrol, newcomer = (
        runner.invoke(main, command[1:]) for command in [*advice, advice[-2]]
    )
    assert [x.exit_code for x in (known, wrong_words, stranger, enrol, newcomer)] == [0, 1, 1, 0, 0]
    assert "wrong phrase" in wrong_words.stdout

    first = {file: file.read_bytes() for file in out.iterdir()}
    again = runner.invoke(main, ["demo", "--speakers", "2", "--out", str(out)])
    assert str(out / "run-2" / "voices.db") in again.stdout
    assert str(out / "run-2" / "report.html") in again.stdout
    assert {file: file.read_bytes() for file in out.iterdir() if file.name != "run-2"} == first
