import os
import random
import re
import stat

import numpy as np
import pytest

from speakerid import BankError, SpeakerBank
from speakerid.audio import load_audio
from speakerid.features.endpoints import find_speech
from speakerid.store.database import Database
from speakerid.store.spool import open_spool
from speakerid.store.tables import Store
from speakerid.synthetic import Voice
from tests.bank.toy import ToyRecipe, crowd, open_bank, take


def everything_in(folder):
    return b"".join(file.read_bytes() for file in folder.iterdir())


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_bank_its_backup_and_an_export_are_private_whatever_the_umask(tmp_path):
    umask = os.umask(0)
    try:
        with open_bank(tmp_path / "voices.db") as bank:
            bank.enroll("Ana", take(1))
            bank.backup(tmp_path / "copy.db")
            bank.export_speakers(tmp_path / "ana", "Ana")
    finally:
        os.umask(umask)
    modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()}
    assert modes == {"voices.db": 0o600, "copy.db": 0o600, "ana": 0o600}


def test_remove_leaves_the_bank_as_if_the_person_had_never_enrolled(tmp_path):
    features = ToyRecipe().features(find_speech(load_audio(take(50))))
    traces = ["Wilhelmina 민수".encode(), features["spectrum"].tobytes()[:32]]
    with open_bank(tmp_path / "voices.db") as bank, open_bank(bank.path) as reader:
        bank.enroll("Wilhelmina 민수", take(50))
        bank.enroll_many(crowd(range(5)))
        traces.append(bank.voiceprint("Wilhelmina 민수").key.tobytes()[:32])
        assert reader.identify(take(50, 1))
        assert all(trace in everything_in(tmp_path) for trace in traces)

        bank.remove("Wilhelmina 민수")

        assert not any(trace in everything_in(tmp_path) for trace in traces)
        without = open_bank()
        without.enroll_many(crowd(range(5)))
        assert reader.identify(take(50, 1)) == without.identify(take(50, 1))
        for name in without.speakers:
            np.testing.assert_array_equal(bank.voiceprint(name).key, without.voiceprint(name).key)


def test_the_default_recipe_forgets_a_removed_person(tmp_path):
    def learnt(bank):
        return bank._store.part("learnt")

    others = {f"voice {seed}": Voice.from_seed(seed).say() for seed in range(10)}
    with SpeakerBank(tmp_path / "voices.db") as bank, SpeakerBank() as without:
        without.enroll_many(others)
        bank.enroll_many(others | {"Wilhelmina": Voice.from_seed(10).say()})
        assert learnt(bank) != learnt(without)
        traces = [b"Wilhelmina", bank._store.takes("Wilhelmina")[0][-1000:-900]]
        assert all(trace in everything_in(tmp_path) for trace in traces)

        bank.remove("Wilhelmina")

        assert learnt(bank) == learnt(without)
        assert not any(trace in everything_in(tmp_path) for trace in traces)


def test_no_stale_copy_survives_in_pages_that_were_rebalanced(tmp_path):
    rng = random.Random(0)
    store = Store(Database(None))
    store.initialise({})
    names = [f"<{rng.getrandbits(40):010x}>" + "y" * rng.randrange(150) for _ in range(300)]

    def commit(added=(), removed=None):
        with open_spool(None) as spool:
            for name in added:
                spool[name] = [name[:12].encode() * rng.randrange(2, 60) for _ in range(2)]
            store.change(
                lambda: store.commit(takes=spool, voiceprints=spool, removed=removed, refit=None)
            )

    commit(added=names)
    commit(added=rng.sample(names, 200))
    for step in range(200):
        commit(removed=names.pop(rng.randrange(len(names))))
        if step % 25 == 0:
            with store.reading() as connection:
                found = re.findall(rb"<[0-9a-f]{10}>", connection.serialize())
            assert set(found) == {name[:12].encode() for name in names}


def test_a_backup_answers_like_the_bank_and_never_overwrites(tmp_path):
    bank = open_bank()
    bank.enroll_many(crowd(range(3)))
    bank.backup(tmp_path / "copy.db")
    with open_bank(tmp_path / "copy.db") as copy:
        assert copy.identify(take(1, 1)) == bank.identify(take(1, 1))
        before = everything_in(tmp_path)
        for source in (bank, copy):
            with pytest.raises(BankError, match="never overwrites"):
                source.backup(copy.path)
        assert everything_in(tmp_path) == before
