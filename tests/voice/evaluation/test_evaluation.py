import csv
import json

import numpy as np
import pytest

from speakerid.errors import SettingsError
from speakerid.executor import open_executor
from speakerid.voice.band_model import BandModel
from speakerid.voice.evaluation.cross_validation import evaluate
from speakerid.voice.systems import cnn
from tests.voice.vowels import write_sheet

HOSTILE = "=<script>$x$</script>"


@pytest.mark.usefixtures("rough_intervals")
def test_the_whole_report(tmp_path, monkeypatch):
    monkeypatch.setattr(cnn, "MAX_EPOCHS", 2)
    sheet = write_sheet(tmp_path, ["breathy", "normal", "rough"], 12, names={"rough": HOSTILE})
    systems = ["default", "forest", "cnn"]
    result = evaluate(sheet, tmp_path, systems=systems, split="6:2:2", repeats=1, tables=True)

    figures = {each.name: each for each in result.systems}
    assert set(figures) == {*systems, "default+age+sex", "age", "sex", "age+sex"}
    assert figures["default"].auc.value == 1
    assert len(figures["cnn"].votes) == 3
    assert sum(len(row.eer) for row in result.gmm_tables) == 65
    assert max(result.bands.fisher_ratios) == 1
    assert [point.people for point in result.learning_curve] == [21, 28]
    assert json.loads((tmp_path / "result.json").read_text())["people"] == 36

    page = (tmp_path / "report.html").read_text("utf-8")
    assert "not a diagnosis" in page
    assert "=&lt;script&gt;" in page
    assert "<script" not in page
    assert page.count("<svg") == page.count("<figcaption") == 6
    assert "equal error rate (EER)" in page
    assert "area under the ROC curve (AUC)" in page
    with (tmp_path / "scores.csv").open(encoding="utf-8-sig") as file:
        assert {row["label"] for row in csv.DictReader(file)} == {
            "breathy",
            "normal",
            f"'{HOSTILE}",
        }


def test_no_model_hears_its_test_rows_and_workers_change_nothing(tmp_path, monkeypatch):
    sheet = write_sheet(tmp_path, people=5)
    lines = [",".join(line.split(",")[:3]) for line in sheet.read_text().splitlines()]
    sheet.write_text("\n".join(lines))
    with open_executor(2) as executor:
        parallel = evaluate(sheet, tmp_path, repeats=1, executor=executor)

    heard, train = [], BandModel.train

    def spy(system, training):
        heard.extend(vowel.name for vowel in training.cases.vowels)
        return train(system, training)

    monkeypatch.setattr(BandModel, "train", spy)
    assert evaluate(sheet, tmp_path, repeats=1).systems == parallel.systems
    assert np.unique(heard, return_counts=True)[1].tolist() == [4] * 10
    assert "The sheet has no ages" in (tmp_path / "report.html").read_text("utf-8")


def test_the_sheet_is_never_overwritten(tmp_path):
    sheet = write_sheet(tmp_path, people=5).rename(tmp_path / "scores.csv")
    with pytest.raises(SettingsError, match="overwritten"):
        evaluate(sheet, tmp_path)
