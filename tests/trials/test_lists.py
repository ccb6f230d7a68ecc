import numpy as np
import pytest

from speakerid import ManifestError
from speakerid.trials import lists
from speakerid.trials.lists import read_trials


@pytest.fixture
def write(tmp_path):
    for name in ("a.wav", "b.wav", "c.wav", "민 수.wav"):
        (tmp_path / name).touch()

    def write(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def spelt_out(trials):
    names = [file.name for file in trials.files]
    return [
        ([names[take] for take in trials.model_files[model]], names[trials.test_file[test]])
        for model, test in zip(trials.model, trials.test, strict=True)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "1 a.wav b.wav\n0 a.wav c.wav\n",
        "\ufeff1  a.wav b.wav \r\n\r\n0\ta.wav\tc.wav",
        "a.wav b.wav target\na.wav c.wav nontarget\n",
        "a.wav b.wav Target\n./a.wav c.wav NONTARGET\n",
        "a.wav b.wav 1\na.wav c.wav 0\n",
    ],
)
def test_each_way_of_writing_a_list_gives_the_same_trials(write, text):
    trials = read_trials(write("trials", text))
    assert spelt_out(trials) == [(["a.wav"], "b.wav"), (["a.wav"], "c.wav")]
    assert trials.is_target.tolist() == [True, False]
    assert len(trials.files) == 3


def test_a_list_without_its_key_has_no_labels(write):
    assert read_trials(write("trials", "a.wav b.wav\n")).is_target is None


def test_tabs_let_names_have_spaces_in_lists_and_in_scores(write, tmp_path):
    trials = read_trials(write("trials", "1\t민 수.wav\tb.wav\n"))
    trials.write_scores(tmp_path / "scores", np.array([1.5]))
    assert (tmp_path / "scores").read_text("utf-8") == "민 수.wav\tb.wav\t1.5000\n"


def test_kaldi_models_have_their_takes_from_any_wav_scp(write):
    trials = read_trials(
        write("trials", "1 u3 target\nu2 u3 nontarget\n"),
        wav_scps=[
            write("enrol.scp", "u1 a.wav\nu2  민 수.wav\nunused sox x.wav - |\n"),
            write("test.scp", "u3\tc.wav\n"),
        ],
        models=write("spk2utt", "1 u1 u2\n"),
    )
    assert spelt_out(trials) == [(["a.wav", "민 수.wav"], "c.wav"), (["민 수.wav"], "c.wav")]


def test_a_command_in_wav_scp_is_never_run(write, tmp_path):
    scp = write("wav.scp", f"u1 a.wav\nu2 touch {tmp_path / 'ran'} |\n")
    with pytest.raises(ManifestError, match=r"u2: its wav\.scp entry is a command"):
        read_trials(write("trials", "u1 u2 target\n"), wav_scps=[scp])
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n", "no trials"),
        ("1 a.wav b.wav\n2 a.wav c.wav\n", "line 2 is not"),
        ("1 a.wav b.wav\na.wav c.wav\n", "line 2 is not"),
        ("a.wav b.wav\n1 a.wav c.wav\n", "line 2 is not"),
        ("1 민 수.wav b.wav\n", "put tabs"),
        ("1 a.wav gone.wav\n0 lost.wav gone.wav\n", "(?s)2 of its.*lost.wav.*gone.wav"),
        ("1 a.wav b\0.wav\n", "no such file"),
        ("1 a.wav " + "b" * lists.MAX_LINE_LENGTH, "past the limit"),
    ],
    ids=range(8),
)
def test_a_bad_list_is_refused_with_the_cause(write, text, cause):
    with pytest.raises(ManifestError, match=cause):
        read_trials(write("trials", text))


def test_other_encodings_and_contradictions_are_refused(write):
    with pytest.raises(ManifestError, match="not UTF-8"):
        read_trials(write("trials", "1 a.wav b.wav\n", "utf-16"))
    with pytest.raises(ManifestError, match="line 2: 'u' was given before"):
        read_trials(write("trials", "u u\n"), wav_scps=[write("wav.scp", "u a.wav\nu b.wav\n")])
