"""When a bank learns from its speakers, and what a long-running reader has to load."""

import tracemalloc

import numpy as np
import pytest

from speakerid.store import spool, tables
from tests.bank.toy import ToyModel, ToyRecipe, crowd, open_bank, take, takes


@pytest.fixture
def fits(monkeypatch):
    """The number of takes in each population that is learnt from."""
    sizes, learn = [], ToyRecipe.learn

    def spy(self, background, population):
        if population:
            sizes.append(sum(map(len, population)))
        return learn(self, background, population)

    monkeypatch.setattr(ToyRecipe, "learn", spy)
    return sizes


def test_refits_at_each_quarter_of_growth_until_the_population_is_full(fits):
    bank = open_bank(population_limit=16)
    for name, recordings in crowd(range(30)).items():
        bank.enroll(name, recordings)
    assert fits == [1, 2, 3, 4, 5, 7, 9, 12, 15, 16]


def test_added_takes_count_as_growth(fits):
    bank = open_bank()
    bank.enroll_many(crowd(range(4), 2))
    for number in (5, 6):
        bank.enroll("speaker 0", take(0, number), existing="add")
    assert fits == [8, 10]


def test_enroll_many_refits_once_on_at_most_the_limit(fits):
    open_bank().enroll_many(crowd(range(20)))
    assert fits == [8]


def test_a_recipe_that_learns_nothing_is_never_refitted(fits):
    bank = open_bank(population_limit=0)
    bank.enroll_many(crowd(range(3)))
    bank.remove("speaker 0")
    assert bank.identify(take(1, 1)).speaker == "speaker 1"
    assert fits == []


def test_a_full_population_is_refitted_only_to_forget_a_member(fits):
    bank = open_bank(population_limit=3)
    bank.enroll_many(crowd(range(3)))
    bank.enroll_many(crowd(range(3, 6)))
    bank.enroll("speaker 0", take(0, 1), existing="add")
    bank.enroll("speaker 3", take(9), existing="replace")
    bank.remove("speaker 4")
    assert fits == [3]
    bank.enroll("speaker 1", takes(10, 2), existing="replace")
    bank.remove("speaker 0")
    assert fits == [3, 5, 4]


def test_the_order_of_enrolment_does_not_matter():
    together, singly = open_bank(), open_bank()
    together.enroll_many(crowd(range(8)))
    for name, recordings in crowd(reversed(range(8))).items():
        singly.enroll(name, recordings)
    for name in together.speakers:
        np.testing.assert_array_equal(together.voiceprint(name).key, singly.voiceprint(name).key)


def test_a_reader_that_keeps_up_answers_like_a_fresh_one(tmp_path):
    path, rng, enrolled = tmp_path / "voices.db", np.random.default_rng(0), {}
    with open_bank(path) as writer, open_bank(path) as reader:
        for step in range(80):
            name = f"speaker {rng.integers(16)}"
            action = rng.choice(["add", "replace", "remove"]) if name in enrolled else "error"
            if action == "remove":
                writer.remove(name)
                del enrolled[name]
            else:
                enrolled[name] = enrolled[name] if action == "add" else step
                writer.enroll(name, take(enrolled[name], step), existing=action)
            if rng.random() < 0.5:
                probe = take(enrolled.get(name, 0), 99)
                found = reader.identify(probe, top=99)
                assert sorted(candidate.name for candidate in found.candidates) == sorted(enrolled)
                with open_bank(path) as fresh:
                    assert found == fresh.identify(probe, top=99)


def test_a_reader_loads_only_what_is_new(tmp_path, monkeypatch):
    with open_bank(tmp_path / "voices.db") as writer, open_bank(writer.path) as reader:
        writer.enroll_many(crowd(range(12)))
        reader.identify(take(0), top=12)
        writer.enroll("Ana", take(50))
        read, unseal = [], tables.unseal
        monkeypatch.setattr(tables, "unseal", lambda *row: read.append(row[1]) or unseal(*row))
        assert reader.identify(take(50, 1), top=13).speaker == "Ana"
        assert set(read) == {"Ana"}


def test_a_refit_in_the_middle_of_scoring_is_not_mixed_in(monkeypatch):
    bank = open_bank()
    bank.enroll_many(crowd(range(3)))
    gallery = ToyModel.gallery

    def interrupted(self, keys, detail):
        def remove_first(row):
            if "speaker 0" in bank:
                bank.remove("speaker 0")
            return detail(row)

        return gallery(self, keys, remove_first)

    monkeypatch.setattr(ToyModel, "gallery", interrupted)
    found = bank.identify(take(0, 1))
    assert found.speaker is None
    assert len(found.candidates) == 2


def test_enroll_many_does_not_hold_the_features_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_IN_MEMORY", 2**16)
    speakers = crowd(range(100))
    with open_bank(tmp_path / "voices.db", population_limit=2, ballast=25_000) as bank:
        tracemalloc.start()
        try:
            bank.enroll_many(speakers)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert bank.identify(take(77, 1)).speaker == "speaker 77"
    assert peak < bank.path.stat().st_size / 8
