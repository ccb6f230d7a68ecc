import os
from pathlib import Path

import pytest

from speakerid.drafts import draft_of


@pytest.fixture(params=["hard links", "no hard links"])
def path(request, tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    if request.param == "no hard links":
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    return tmp_path / "file"


def write(path, *, replace, meanwhile=lambda: None):
    with draft_of(path, replace=replace) as draft:
        draft.write_text("new")
        meanwhile()


def contents(path):
    return {file.name: file.read_text() for file in path.parent.iterdir()}


def test_a_file_has_no_name_until_it_is_whole(path):
    seen = []
    write(path, replace=False, meanwhile=lambda: seen.append(path.exists()))
    assert seen == [False]
    assert contents(path) == {"file": "new"}


def test_a_failure_keeps_the_old_file(path):
    path.write_text("old")
    with pytest.raises(ZeroDivisionError):
        write(path, replace=True, meanwhile=lambda: 1 / 0)
    assert contents(path) == {"file": "old"}
    write(path, replace=True)
    assert contents(path) == {"file": "new"}


def test_a_file_that_appears_meanwhile_is_not_replaced(path):
    with pytest.raises(FileExistsError):
        write(path, replace=False, meanwhile=lambda: path.write_text("theirs"))
    assert contents(path) == {"file": "theirs"}


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_a_dangling_link_is_not_written_through(path):
    path.symlink_to("elsewhere")
    with pytest.raises(FileExistsError):
        write(path, replace=False)
    assert list(path.parent.iterdir()) == [path]
