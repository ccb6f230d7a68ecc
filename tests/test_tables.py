import csv
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from speakerid import tables
from speakerid.errors import ManifestError
from speakerid.tables import check_identifiers, parse_number, read_table, write_table

CLEAN = "path,speaker,age\na.wav,007,61\nb.wav,민수,\n"
CELLS = [
    {"path": "a.wav", "speaker": "007", "age": "61"},
    {"path": "b.wav", "speaker": "민수", "age": ""},
]
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "sheet.csv"


def read(table, content):
    table.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(table, required=("path", "speaker"), optional=("age", "sex"))


SAME_TABLE = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "header case and spaces": CLEAN.replace("path,speaker,", " Path ,SPEAKER\u00a0,"),
    "spaces around cells": CLEAN.replace(",", " , "),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "title": 'Takes; week 1, "clean\n,,\n' + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "repeated header": CLEAN + "Path,Speaker,Age\n",
    "empty columns": ",path,speaker,age,,\n,a.wav,007,61,,,\n,b.wav,민수\n",
    "other columns": 'age;notes, if any;speaker;path\n61;"two\nlines";007;a.wav\n;x,y;민수;b.wav\n',
    "ids guarded as text": CLEAN.replace("007", '="007"'),
    "decomposed Hangul": CLEAN.replace("민수", "\u1106\u1175\u11ab\u1109\u116e"),
}


@pytest.mark.parametrize("kind", SAME_TABLE)
def test_a_table_as_people_save_it_reads_like_the_clean_one(table, kind):
    assert [record.cells for record in read(table, SAME_TABLE[kind])] == CELLS


def test_lines_count_titles_gaps_and_cells_of_several_lines(table):
    records = read(table, 'Title\npath,speaker,note\n\na,x,"one\ntwo"\nb,y,\n')
    assert [record.line for record in records] == [4, 6]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp949"), "line 3 is not UTF-8.*CSV UTF-8"),
        (CLEAN.encode("utf-16"), "line 1 is not UTF-8.*CSV UTF-8"),
        (b"PK\3\4\x14\0\6\0", "not UTF-8.*CSV UTF-8"),
        ("", "no header"),
        ("path,speaker\n,\n", "no rows below the header on line 1"),
        ("Title\npath;name\na;b\n", "no column is named 'speaker'.*line 2 has 'path, name'"),
        ("path,speaker,Speaker\na,b,c\n", "line 1: there are two columns named 'speaker'"),
        (CLEAN + "c.wav,Lee, Ana,30\n", "line 4 has more cells"),
        (CLEAN + "c.wav;Ana;30\n", "line 4: the speaker is empty"),
        (CLEAN + "c.wav,#N/A\n", "line 4: the speaker is the spreadsheet error #N/A"),
        (CLEAN + 'c.wav,"Ana\nd.wav,Bo\n', "line 4: a double quote is not closed"),
        (CLEAN + 'c.wav,"Ana\nd.wav,Bo"\n', "line 4: the speaker runs over several lines"),
        (CLEAN + "x" * 100_001, "line 4 is past the limit"),
        (CLEAN + "\n" * tables.MAX_LINES, "limit of 2,000,000 lines"),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_a_fault_is_named_with_its_line(table, content, message):
    with pytest.raises(ManifestError, match=f"sheet.csv: .*{message}"):
        read(table, content)


def test_a_missing_or_huge_file_is_refused_unread(tmp_path):
    with pytest.raises(ManifestError, match="No such file"):
        read_table(tmp_path / "sheet.csv", required=["path"])
    with (tmp_path / "sheet.csv").open("wb") as file:
        file.truncate(tables.MAX_BYTES + 1)
    with pytest.raises(ManifestError, match="limit of 256 MB"):
        read_table(tmp_path / "sheet.csv", required=["path"])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_since_it_has_no_size(tmp_path):
    os.mkfifo(tmp_path / "sheet.csv")
    with pytest.raises(ManifestError, match="a pipe, not a file"):
        read_table(tmp_path / "sheet.csv", required=["path"])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("007", "7"),
        ("7", "7.0"),
        ("7", "\uff17"),
        ("Ana", "ana"),
        ("Ana", "Ana."),
        ("A Lee", "A  Lee"),
        ("1", "1.23457E+11"),
    ],
)
def test_ids_that_a_spreadsheet_or_a_typist_may_have_changed_are_refused(table, one, other):
    records = read(table, f"path,speaker\na,{one}\nb,{one}\nc,{other}\n")
    with pytest.raises(ManifestError, match="line 4: the speaker"):
        check_identifiers(table, records, "speaker")


@pytest.mark.parametrize(
    ("text", "value"),
    [("61", 61), ("61,5", 61.5), ("-.5", -0.5), ("", None), ("nan", None), ("6_1", None)],
)
def test_numbers_take_either_decimal_mark(text, value):
    assert parse_number(text) == value


def test_written_names_stay_text_and_numbers_stay_numbers(table):
    changed = ["=1+1", "+82", "-x", "@A1", " =1", "\tx", "007", "1e5", "3-4", "MARCH1", "true"]
    plain = ["민수", "12", "0132a06d", "a,b", 'say "hi"', "a;=1"]
    write_table(table, ["speaker", "score"], ([name, -1.5] for name in changed + plain))
    assert table.read_bytes().startswith(b"\xef\xbb\xbf")
    with table.open(encoding="utf-8-sig", newline="") as file:
        _, *rows = csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)
    assert rows == [[name, -1.5] for name in [f"'{name}" for name in changed] + plain]


@seeded
@given(st.lists(st.text("'\"=+-@,;|0179eE.a민 ", min_size=1).filter(lambda n: n == n.strip())))
def test_what_is_written_is_read_back(table, names):
    write_table(table, ["speaker", "take"], ([name, 1] for name in ["first", *names]))
    records = read_table(table, required=["speaker"])
    assert [record.cells["speaker"] for record in records[1:]] == names
