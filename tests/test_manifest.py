import dataclasses
import sys
import unicodedata

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from speakerid.errors import ManifestError
from speakerid.manifest import ROLES, Row, check_no_overlap, fingerprint, read_manifest

FILES = ["a.wav", "audio/b 1.wav", "audio/민수,2.wav"]
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def touch(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return touch(tmp_path_factory.mktemp("corpus"), FILES)


def read(folder, content):
    (folder / "m.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_manifest(folder / "m.csv")


def test_every_column_is_read_and_paths_are_relative_to_the_table(folder, monkeypatch):
    read(folder, "path,speaker,role,session,phrase\na.wav,007,Wrong phrase,01,stop\n")
    monkeypatch.chdir(folder.parent)
    assert read_manifest(f"{folder.name}/m.csv") == [
        Row(folder / "a.wav", "007", "wrong_phrase", "01", "stop", line=2)
    ]


def test_an_empty_role_column_means_no_roles(folder):
    assert read(folder, "path,speaker,role\na.wav,x,\n")[0].role is None


@pytest.mark.parametrize("role", ["tset", ""])
def test_an_unknown_role_is_refused(folder, role):
    with pytest.raises(ManifestError, match="line 3: the role must be one of enroll, test"):
        read(folder, f"path,speaker,role\na.wav,x,Enrol\na.wav,x,{role}\n")


def test_all_missing_files_are_listed(folder):
    names = [f"lost{number}.wav" for number in range(40)] + ["audio", "x" * 300, "C:\\a.wav"]
    with pytest.raises(ManifestError, match="43 files are missing") as raised:
        read(folder, "path,speaker\na.wav,x\n" + "".join(f"{name},x\n" for name in names))
    listed = str(raised.value).splitlines()[1:]
    assert listed == [f"  line {line}: {name}" for line, name in enumerate(names, 3)]


@pytest.mark.parametrize(("on_disk", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_hangul_paths_are_found_however_they_are_composed(tmp_path, on_disk, typed):
    touch(tmp_path, [unicodedata.normalize(on_disk, "민수/하나.wav")])
    (row,) = read(tmp_path, unicodedata.normalize(typed, "path,speaker\n민수\\하나.wav,민수\n"))
    assert row.path.is_file()
    assert row.speaker == "민수"


def test_folders_give_speakers_and_sessions_in_counting_order(tmp_path):
    decomposed = unicodedata.normalize("NFD", "민수")
    clutter = ["README.txt", "Ana/Thumbs.db", "Ana/._take2.wav", "__MACOSX/Ana/x.wav", ".git/x.wav"]
    takes = ["Ana/take2.wav", "Ana/take10.M4A", f"{decomposed}/week1/a.nsp"]
    assert read_manifest(touch(tmp_path, clutter + takes)) == [
        Row(tmp_path / takes[0], "Ana"),
        Row(tmp_path / takes[1], "Ana"),
        Row(tmp_path / takes[2], "민수", session="week1"),
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_a_link_that_leads_back_up_is_not_followed(tmp_path):
    (touch(tmp_path, ["Ana/a.wav"]) / "Ana/up").symlink_to(tmp_path)
    assert len(read_manifest(tmp_path)) == 1


@pytest.mark.parametrize(
    ("names", "cause"), [([], "no recordings"), (["Ana/a.wav", "b.wav"], "b.wav is in no speaker")]
)
def test_a_folder_in_another_layout_is_refused(tmp_path, names, cause):
    with pytest.raises(ManifestError, match=cause):
        read_manifest(touch(tmp_path, names))


def test_a_recording_on_both_sides_is_caught_under_any_name_or_format(tmp_path):
    one, two = np.random.default_rng(0).integers(-999, 999, (2, 800), np.int16)
    contents = {
        "one.wav": one,
        "copy.flac": one,
        "two.wav": two,
        "0.wav": 0 * one,
        "00.wav": 0 * one,
    }
    rows = {}
    for line, (name, samples) in enumerate(contents.items(), 2):
        soundfile.write(tmp_path / name, samples, 16000)
        rows[name] = Row(tmp_path / name, "Ana", line=line)
    fingerprints = {row.path: fingerprint(row.path) for row in rows.values()}
    enrolment = [rows["one.wav"], rows["0.wav"]]

    check_no_overlap(enrolment, [rows["two.wav"], rows["00.wav"]], fingerprints)
    with pytest.raises(ManifestError, match="both enrolment and test") as raised:
        check_no_overlap(enrolment, [rows["copy.flac"], rows["one.wav"]], fingerprints)
    copy, same = str(raised.value).splitlines()[1:]
    assert "copy.flac (line 3) is the same recording as" in copy
    assert same.count("one.wav (line 2)") == 2


@seeded
@given(
    rows=st.lists(
        st.tuples(
            st.sampled_from(FILES),
            st.sampled_from(["007", "민수", "Lee, Ana", 'A "B"', "x;y", "NA"]),
            st.sampled_from(ROLES),
        ),
        min_size=1,
    ),
    order=st.permutations(range(3)),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    above=st.sampled_from(
        ["", "\ufeff", "녹음 목록\n", "\ufeffpath of study, 2; speaker list\n\n"]
    ),
    slash=st.sampled_from("/\\"),
    case=st.sampled_from([str.lower, str.upper, str.title]),
)
def test_any_way_of_saving_gives_the_same_rows(
    folder, rows, order, separator, line_end, above, slash, case
):
    def cell(text):
        needs_quotes = separator in text or '"' in text
        return '"' + text.replace('"', '""') + '"' if needs_quotes else f" {text} "

    lines = [[case(name) for name in ("path", "speaker", "role")]]
    lines += [[path.replace("/", slash), speaker, case(role)] for path, speaker, role in rows]
    text = line_end.join(separator.join(cell(line[i]) for i in order) for line in lines)
    found = [dataclasses.replace(row, line=0) for row in read(folder, above + text)]
    assert found == [Row(folder / path, speaker, role) for path, speaker, role in rows]


PIECES = ["path,speaker\n", "role", "a.wav", "a.wav,x\n", "test", "..", *",;\"\n\r\t\0\\/ ='\ufeff"]


@seeded
@given(st.lists(st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=3)), st.booleans())
def test_any_bytes_give_rows_or_a_manifest_error(folder, pieces, with_header):
    try:
        rows = read(folder, b"path,speaker\n" * with_header + b"".join(pieces))
    except ManifestError:
        return
    assert rows
    assert all(row.path.is_file() and row.speaker for row in rows)
