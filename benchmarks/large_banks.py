"""Building large banks of synthetic speakers, one take each, in a few minutes."""

from contextlib import closing
from functools import partial

from speakerid import SpeakerBank
from speakerid.executor import open_executor
from speakerid.store.database import Database
from speakerid.store.spool import open_spool
from speakerid.store.tables import Store
from speakerid.synthetic import Voice

PART = 800  # speakers in one worker's task
BATCH = 5000  # speakers in one change


def takes(seed):
    yield Voice.from_seed(seed).say()


def build_banks(folder, *, small, middling, large):
    """Leave small.db, middling.db and large.db: one bank as it grows to these sizes."""
    with SpeakerBank(folder / "growing.db") as bank:
        bank.enroll_many({str(seed): takes(seed) for seed in range(small)})
        bank.backup(folder / "small.db")
        population = range(small, bank.recipe.population_limit)
        bank.enroll_many({str(seed): takes(seed) for seed in population})
        enrol_on_every_core(bank, range(len(bank), middling))
        bank.backup(folder / "middling.db")
        enrol_on_every_core(bank, range(middling, large))
    (folder / "growing.db").rename(folder / "large.db")


def enrol_on_every_core(bank, seeds):
    """Give the bank what `enroll_many` would. Its population must be full, so its model is fixed.

    Each worker enrols some speakers in a copy of the bank, and their rows are then moved over.
    """
    if len(bank) < bank.recipe.population_limit:
        raise ValueError("the bank would refit")
    start = bank.path.with_name("start.db")
    bank.backup(start)

    shares = [seeds[at : at + PART] for at in range(0, len(seeds), PART)]
    with open_executor() as executor:
        for path, names in executor.map(partial(_enrol_in_a_copy, start), shares):
            _transfer(path, bank.path, dict(zip(names, names, strict=True)))
            path.unlink()
    start.unlink()


def fill_with_copies(bank, size, *, distinct):
    """Store speakers 0 to `distinct` again under new names, until the bank has `size`."""
    for start in range(len(bank), size, BATCH):
        numbers = range(start, min(start + BATCH, size))
        _transfer(bank.path, bank.path, {f"copy {n}": str(n % distinct) for n in numbers})


def _enrol_in_a_copy(start, seeds):
    path = start.with_name(f"part-{seeds[0]}.db")
    path.write_bytes(start.read_bytes())
    with SpeakerBank(path) as part:
        return path, list(part.enroll_many({str(seed): takes(seed) for seed in seeds}))


def _transfer(source_path, target_path, originals):
    with (
        closing(Database(source_path)) as source_file,
        closing(Database(target_path)) as target_file,
        open_spool(None) as features,
        open_spool(None) as voiceprints,
    ):
        source, target = Store(source_file), Store(target_file)
        with source.reading():
            for name, original in originals.items():
                features[name] = source.takes(original)
                voiceprints[name] = source.voiceprint(original)
        target.change(
            lambda: target.commit(takes=features, voiceprints=voiceprints, removed=None, refit=None)
        )
