"""No stored value may lie in a page that SQLite moves rows between."""

import sqlite3
from contextlib import closing

import numpy as np

from speakerid.store.database import Database
from speakerid.store.spool import open_spool
from speakerid.store.tables import Store

PAGE = 4096
MARK = b"\xa5"


def test_values_of_any_length_lie_wholly_in_overflow_pages(tmp_path):
    path = tmp_path / "bank.db"
    path.touch()
    sizes = [*range(8, 9000, 211), *range(4080, 4100), *range(8170, 8190)]
    with closing(Database(path)) as database, open_spool(None) as takes, open_spool(None) as prints:
        store = Store(database)
        store.initialise({"background": MARK * 5000, "learnt": MARK * 8})
        for size in sizes:
            takes[str(size)], prints[str(size)] = [MARK * size], [MARK * size] * 2
        store.change(
            lambda: store.commit(takes=takes, voiceprints=prints, removed=None, refit=None)
        )
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA page_size").fetchone() == (PAGE,)

    pages = np.frombuffer(path.read_bytes(), np.uint8).reshape(-1, PAGE)
    # A page of a tree starts with its kind, and an overflow page with a small page number.
    tree_pages = pages[pages[:, 0] != 0]
    assert len(tree_pages) > 10
    assert MARK * 4 not in tree_pages.tobytes()
    assert pages.tobytes().count(MARK) >= 3 * sum(set(sizes))
