import shutil

import numpy as np
import pytest
import soundfile

from speakerid.errors import ManifestError
from speakerid.voice import read_sheet
from speakerid.voice.sheet import ignored_columns

HEADER = "path,subject,label,sex,age\n"


@pytest.fixture
def read(tmp_path):
    for seed, name in enumerate("abc"):
        noise = np.random.default_rng(seed).normal(0, 0.1, 800)
        soundfile.write(tmp_path / f"{name}.wav", noise, 16000)

    def read(text, **options):
        (tmp_path / "sheet.csv").write_text(text, encoding="utf-8")
        return read_sheet(tmp_path / "sheet.csv", **options)

    return read


def test_a_sheet_from_a_european_or_korean_excel(read, tmp_path):
    sheet = read(
        "\ufeffVoice study;;;;\r\n Label ;AGE;Path;Sex;Subject\r\n"
        "normal;41,5;.\\a.wav;W;007\r\n;;;;\r\n환자;n/a;b.wav;남;008\r\nnormal;30;c.wav;;008\r\n"
    )
    assert [path.name for path in sheet.paths] == ["a.wav", "b.wav", "c.wav"]
    assert (sheet.labels, sheet.subjects) == (["normal", "환자", "normal"], ["007", "008", "008"])
    np.testing.assert_array_equal(sheet.ages, [41.5, np.nan, 30])
    assert sheet.sexes == ["f", "m", ""]


def test_other_names_for_age_and_sex(read, tmp_path):
    sheet = read("path,subject,label,Gender,Age (years)\na.wav,1,x,F,30\n")
    assert (sheet.ages, sheet.sexes) == ([30], ["f"])
    sheet = read("path,subject,label,Gender,Sex,Age (months)\na.wav,1,x,F,M,30\n")
    assert (sheet.ages, sheet.sexes) == (None, ["m"])
    assert ignored_columns(tmp_path / "sheet.csv") == ["gender", "age (months)"]


def test_age_and_sex_are_optional_and_checked_only_when_wanted(read):
    assert read("path,subject,label\na.wav,1,x\n").ages is None
    assert read(HEADER + "a.wav,1,x,,\n").sexes is None
    assert read(HEADER + "a.wav,1,x,2,old\n", facts=()).labels == ["x"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a.wav,1,x,f,1975", "line 2: the age must be in years"),
        ("a.wav,1,x,f,30\nb.wav,2,x,f,forty", "line 3: the age"),
        ("a.wav,1,x,2,30", "line 2: the sex must be f or m"),
        ("a.wav,1,,f,30", "line 2: the label is empty"),
        ("a.wav,1,N/A,f,30", "line 2: the label 'N/A' stands for a missing one"),
        ("a.wav,1,normal,f,30\nb.wav,2,Normal,f,30", "line 3: the label 'Normal'"),
        ("a.wav,07,x,f,30\nb.wav,7,x,f,30", "line 3: the subject '7'"),
        ("y.wav,1,x,f,30\na.wav,2,x,f,30\nz.wav,3,x,f,30", r"(?s)line 2: y\.wav.*line 4: z\.wav"),
        ("sheet.csv,1,x,f,30", r"line 2: .*sheet\.csv"),
    ],
)
def test_a_fault_is_named_with_its_line(read, rows, message):
    with pytest.raises(ManifestError, match=message):
        read(HEADER + rows)


def test_a_sheet_must_say_who_spoke(read):
    with pytest.raises(ManifestError, match="subject"):
        read("path,label\na.wav,x\n")


def test_one_recording_under_two_subjects_is_caught(read, tmp_path):
    shutil.copy(tmp_path / "a.wav", tmp_path / "b.wav")
    with pytest.raises(ManifestError, match="line 3: it is the same recording as line 2"):
        read(HEADER + "a.wav,1,x,f,30\nb.wav,2,x,f,30")
