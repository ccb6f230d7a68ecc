import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from speakerid.audio import load_audio
from speakerid.cli import main
from speakerid.voice import Verdict, VoiceClassifier
from tests.voice.vowels import RATE, write_sheet

pytestmark = pytest.mark.usefixtures("rough_intervals")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    sheet = write_sheet(folder, names={"rough": "rough\x1b[2J"})
    soundfile.write(folder / "silent.wav", np.zeros(RATE), RATE)
    few = write_sheet(tmp_path_factory.mktemp("few"), people=3)
    for name, given in {"plain": [str(sheet)], "aged": [str(few), "--with", "age"]}.items():
        arguments = ["voice", "train", *given, "--out", str(folder / name), "--jobs", "1"]
        assert CliRunner().invoke(main, arguments).exit_code == 0
    return folder


@pytest.fixture
def run(folder, monkeypatch):
    monkeypatch.chdir(folder)
    return lambda line: CliRunner().invoke(main, ["voice", *line.split()])


def test_classify_prints_a_label_or_a_reason(run):
    result = run("classify plain 0.wav 19.wav")
    assert result.exit_code == 0
    assert "0.wav: normal (probability 0.9" in result.stdout
    assert "19.wav: rough\\x1b[2J" in result.stdout
    assert "heard up to 7000 Hz" in result.stdout
    assert "not a diagnosis" in result.stderr

    result = run("classify aged silent.wav --age 40 --json")
    assert result.exit_code == 1
    assert json.loads(result.stdout)["reason"] == "no steady voicing"


def test_a_label_that_is_not_the_likeliest_says_so(run, monkeypatch):
    verdict = Verdict("tumour", 0.27, probabilities={"other": 0.73, "tumour": 0.27})
    verdict = replace(verdict, band_hz=3200, doubt="unusual noise")
    monkeypatch.setattr(VoiceClassifier, "classify", lambda *_, **__: verdict)
    assert run("classify plain 0.wav").stdout == (
        "0.wav: leans to tumour (probability 0.27), but other is likelier (0.73); "
        "heard up to 3200 Hz; less certain: unusual noise\n"
    )


def test_measure_goes_on_after_a_bad_file(run):
    result = run("measure plain 0.wav silent.wav --json")
    bad, good, silent = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 2
    assert "plain" in bad["error"]
    assert good["pitch_hz"] == pytest.approx(186.4, abs=0.5)
    assert silent["pitch_hz"] is None
    assert "Pitch    186.4 Hz" in run("measure 0.wav").stdout


def read_csv(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_measure_a_folder_into_a_table(run, tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "bad.wav").touch()
    shutil.copy("0.wav", tmp_path / "deep")
    shutil.copy("silent.wav", tmp_path)
    for _ in ("written", "replaced"):
        assert "Pitch" in run(f"measure {tmp_path} --csv {tmp_path}/out.csv").stdout
    bad, good, silent = read_csv(tmp_path / "out.csv")
    assert "empty" in bad["error"]
    assert float(good["pitch_hz"]) == pytest.approx(186.4, abs=0.5)
    assert (silent["pitch_hz"], silent["error"]) == ("", "")


def test_tables_carry_the_sheets_own_columns(run, folder, tmp_path):
    rows = [
        f"{folder}/0.wav;a;=polyp;34,5;F",
        f"{folder}/1.wav;b;;n/a;",
        f"{folder}/2.wav;c;x;old;?",
    ]
    (tmp_path / "in.csv").write_text("\n".join(["path;subject;label;Age (years);Gender", *rows]))
    assert run(f"measure {tmp_path}/in.csv --csv {tmp_path}/out.csv").exit_code == 0
    written = [list(row.values())[1:5] for row in read_csv(tmp_path / "out.csv")]
    assert written == [["a", "'=polyp", "34.5", "F"], ["b", "", "", ""], ["c", "x", "old", "?"]]
    answer = json.loads(run(f"classify plain {tmp_path}/in.csv --json").stdout.splitlines()[0])
    assert (answer["sheet_label"], answer["label"]) == ("=polyp", "normal")


@pytest.mark.parametrize("given", ["0.05", "5%", "0,05", "normal=95%"])
def test_a_prevalence_can_be_typed_in_several_ways(run, given):
    assert "95% normal, 5% rough" in run(f"classify plain 0.wav --prevalence {given}").stderr


def test_score_reports_on_a_saved_model_and_calibrate_adapts_it(run, tmp_path):
    names = {"breathy": "rough\x1b[2J"}  # Another disease, under the label that the model knows.
    sheet = write_sheet(tmp_path, ["normal", "breathy"], 5, names=names)
    assert run(f"calibrate plain {sheet} --out {tmp_path}/local --prevalence 10%").exit_code == 0
    line = f"score {tmp_path}/local {sheet} --out {tmp_path} --jobs 1"
    assert "The model's sensitivity" in run(line).stdout
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["model"]["priors"]["normal"] == pytest.approx(0.9)
    assert result["model"]["bands"] == {"7000": 10}
    assert {each["name"] for each in result["systems"]} == {"default", "age", "sex", "age+sex"}
    answers = run(f"classify {tmp_path}/local {sheet} --json").stdout.splitlines()
    for row, answer in zip(
        read_csv(tmp_path / "scores.csv"), map(json.loads, answers), strict=False
    ):
        assert row["predicted"] == answer["label"]
        assert float(row["probability"]) == pytest.approx(
            1 - answer["probabilities"]["normal"], abs=1e-5
        )
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("<svg") == page.count("<figcaption") == 3


def test_each_command_reads_headerless_calls_as_it_would_with_a_header(run, folder, tmp_path):
    for number in range(20):
        call = load_audio(folder / f"{number}.wav", rate=8000).samples, 8000
        soundfile.write(tmp_path / f"{number}.ul", *call, "ULAW", format="RAW")
    soundfile.write(tmp_path / "19.wav", *call, "ULAW")
    sheet, model = tmp_path / "sheet.csv", tmp_path / "model"
    sheet.write_text((folder / "sheet.csv").read_text().replace(".wav", ".ul"))
    assert "state its encoding" in run(f"train {sheet} --out {model}").stderr

    stated = "--encoding mulaw --rate 8000 --json"
    for command in ("measure", "classify plain"):
        lines = run(f"{command} {tmp_path} {stated}").stdout.splitlines()
        *_, bare, with_header = (json.loads(line) | {"file": None} for line in lines)
        assert (len(lines), bare) == (21, with_header)
    for command in (f"train {sheet} --system tree --jobs 1", f"calibrate plain {sheet}"):
        assert json.loads(run(f"{command} --out {model} {stated}").stdout)["band"] < 4000
    for command in (f"evaluate {sheet} --system tree --repeats 1", f"score plain {sheet}"):
        result = json.loads(run(f"{command} --out {tmp_path} --jobs 1 {stated}").stdout)
        assert (result["people"], result["band"] < 4000) == (20, True)


def test_a_sheet_with_other_labels_than_the_models_is_refused(run, tmp_path):
    sheet = write_sheet(tmp_path, people=5, names={"normal": "healthy"})
    for command in ("score", "calibrate"):
        result = run(f"{command} plain {sheet} --out {tmp_path}/out")
        assert "the labels must be the model's" in result.stderr
        assert not (tmp_path / "out").exists()


def test_classify_reads_each_age_from_a_sheet(run, folder, tmp_path):
    rows = [f"{folder}/0.wav,007,20", f"{folder}/0.wav,=1+1,80", f"{folder}/0.wav,c,"]
    (tmp_path / "new.csv").write_text("\n".join(["Path,Subject,Age (years)", *rows]))
    assert "Rows with no age" in run(f"classify aged {tmp_path}/new.csv").stderr
    run(f"classify aged {tmp_path}/new.csv --age 60 --csv {tmp_path}/out.csv")
    written = read_csv(tmp_path / "out.csv")
    assert [row["subject"] for row in written] == ["'007", "'=1+1", "c"]
    for row, age in zip(written, (20, 80, 60), strict=True):
        alone = json.loads(run(f"classify aged 0.wav --age {age} --json").stdout)
        assert float(row["probability of normal"]) == round(alone["probabilities"]["normal"], 6)
    assert len({row["probability of normal"] for row in written}) == 3


def test_evaluate_says_what_it_ignored(run, folder, tmp_path):
    (folder / "odd.csv").write_text((folder / "sheet.csv").read_text().replace(",age", ",years"))
    result = run(
        f"evaluate odd.csv --out {tmp_path} --system svm --split 70/30 --repeats 1 --jobs 1"
    )
    assert "Ignoring these columns: years" in result.stderr
    assert "nothing checks for an effect of age" in result.stderr


def test_train_and_evaluate_answer_in_json(run, tmp_path):
    trained = json.loads(
        run(f"train sheet.csv --out {tmp_path}/m --system tree --jobs 1 --json").stdout
    )
    assert (trained["people"], trained["bands"], trained["notes"]) == (20, [7000, 3200], {})
    line = f"evaluate sheet.csv --out {tmp_path} --system svm --split 70/30 --repeats 1 --jobs 1"
    assert json.loads(run(f"{line} --json").stdout) == json.loads(
        (tmp_path / "result.json").read_text()
    )
    assert "Counted as disease: rough\\x1b[2J" in run(line).stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("classify absent 0.wav", "no such model file"),
        ("classify 0.wav plain", "not a voice model"),
        ("classify aged 0.wav", "give --age"),
        ("classify aged 0.wav --age 400", "must be in years"),
        ("classify plain 0.wav --age 40", "leave out --age"),
        ("classify plain 0.wav --alpha 1", "only a CNN"),
        ("classify plain 0.wav --prevalence 5", "such as 0.05"),
        ("classify plain 0.wav --prevalence few", "such as 0.05"),
        ("classify plain 0.wav --prevalence cancer=0.1", "the labels are"),
        ("classify plain 0.wav --prevalence 0.1 --prevalence 0.2", "give one share"),
        ("calibrate plain sheet.csv --out sheet.csv", "will not be replaced"),
        ("score sheet.csv plain --out report", "not a voice model"),
        ("train sheet.csv --out m --noises absent", "not a folder with recordings"),
        ("train sheet.csv --out m --system svm --noises .", "only the default"),
        ("measure 0.wav --csv sheet.csv", "will not be replaced"),
        ("measure --csv 1.wav 0.wav", "will not be replaced"),
        ("classify plain 0.wav --csv absent/out.csv", "no such folder"),
        ("train sheet.csv --out sheet.csv", "will not be replaced"),
        ("train sheet.csv --out absent/model", "no such folder"),
        ("train sheet.csv --out m --system svm --with sex", "only the default"),
        ("train absent.csv --out m", "absent.csv"),
        ("train . --out m", "cannot be read"),
        ("evaluate sheet.csv --out report --positive cancer --jobs 1", "positive labels"),
        ("evaluate sheet.csv --out 0.wav", "is a file"),
    ],
)
def test_a_mistake_gets_a_message_before_any_long_work(run, line, message):
    result = run(line)
    assert result.exit_code == 2
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert "Analysing" not in result.stderr
