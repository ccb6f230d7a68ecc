"""Moving people between banks."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors

from speakerid import BankError, SettingsError, SpeakerBank, SpeakerExistsError, UnknownSpeakerError
from speakerid.bank import exports
from speakerid.bank.exports import EXPORT_FILE
from speakerid.recipes import RECIPES, make_recipe
from speakerid.recipes.passphrase.background import SHIPPED
from speakerid.synthetic import Voice
from tests.bank.toy import crowd, open_bank, take, takes

RELEASED = Path(__file__).parents[1] / "store" / "released"


@pytest.fixture
def file(tmp_path):
    with open_bank() as source:
        source.enroll_many({"민수": takes(1, 3), "Ana": takes(2), "Wilhelmina": takes(3)})
        source.export_speakers(tmp_path / "people", ["민수", "Ana"])
        assert len(source) == 3
    return tmp_path / "people"


@pytest.fixture
def bank(tmp_path):
    with open_bank(tmp_path / "voices.db") as bank:
        bank.enroll_many(crowd(range(10, 13)))
        yield bank


def assert_refused(bank, file, cause):
    before = bank.path.read_bytes()
    with pytest.raises(BankError, match=cause) as refusal:
        bank.import_speakers(file)
    assert file.name in str(refusal.value)
    assert bank.path.read_bytes() == before


def test_importing_is_the_same_as_enrolling_from_the_recordings(file, bank):
    enrolments = bank.import_speakers(file)
    assert {name: one.total_takes for name, one in enrolments.items()} == {"민수": 3, "Ana": 2}
    with open_bank() as direct:
        direct.enroll_many(crowd(range(10, 13)))
        direct.enroll_many({"민수": takes(1, 3), "Ana": takes(2)})
        assert bank.identify(take(1, 9)) == direct.identify(take(1, 9))


def test_the_file_is_as_documented_and_holds_nobody_else(file):
    with safetensors.safe_open(file, "numpy") as opened:
        header, keys = opened.metadata(), opened.keys()
    assert (header["format"], header["version"]) == ("speakerid speaker export", "1")
    assert json.loads(header["settings"]) == {
        "recipe": "ToyRecipe",
        "settings": {"population_limit": 8, "ballast": 100},
        "speakers": [{"name": "민수", "takes": 3}, {"name": "Ana", "takes": 2}],
    }
    assert {key[:3] for key in keys} == {"0.0", "0.1", "0.2", "1.0", "1.1"}
    assert {key[4:] for key in keys} == {"spectrum", "seconds", "bandwidth", "ballast"}


def test_choosing_and_renaming(file, bank):
    assert list(bank.import_speakers(file, " Ana ", rename={"Ana": "Ana B"})) == ["Ana B"]
    assert bank.identify(take(2, 9)).speaker == "Ana B"
    (again,) = bank.import_speakers(file, ["Ana"]).values()
    assert again.takes[0].problems == ("enrolled under another name",)
    for arguments in ({"names": "Bo"}, {"rename": {"Bo": "Al"}}):
        with pytest.raises(UnknownSpeakerError, match="holds nobody called 'Bo'"):
            bank.import_speakers(file, **arguments)
    for arguments in ({"names": []}, {"names": 3}, {"rename": {"Ana": "민수"}}, {"rename": "Bo"}):
        with pytest.raises(SettingsError):
            bank.import_speakers(file, **arguments)
    assert "민수" not in bank


def test_a_name_that_exists(file, bank):
    bank.enroll("Ana", [take(2, 7), take(2, 8)])
    with pytest.raises(SpeakerExistsError):
        bank.import_speakers(file)
    assert "민수" not in bank
    for existing, total in [("add", 4), ("add", 4), ("replace", 2)]:
        assert bank.import_speakers(file, existing=existing)["Ana"].total_takes == total


def test_a_namesake_is_not_added_to_someone_else(file, bank):
    bank.enroll("Ana", takes(20, 3))
    assert not bank.import_speakers(file, "Ana", existing="add")["Ana"].enrolled
    assert not bank.verify("Ana", take(2, 9))


def test_takes_that_one_bank_kept_are_all_kept_by_the_next(tmp_path, bank):
    with open_bank() as source:
        source.enroll("Bo", [take(1), take(2)])
        source.enroll("Bo", [take(1, 1), take(1, 2)], existing="add")
        source.export_speakers(tmp_path / "bo", "Bo")
        assert bank.import_speakers(tmp_path / "bo")["Bo"].total_takes == 4


def test_a_failed_export_leaves_nothing_and_none_overwrites(file, bank, monkeypatch):
    before = {path: path.read_bytes() for path in file.parent.iterdir()}
    for path in (file, bank.path):
        with pytest.raises(BankError, match="exists already"):
            bank.export_speakers(path, bank.speakers)
    with pytest.raises(UnknownSpeakerError):
        bank.export_speakers(file.with_name("new"), ["speaker 10", "Bo"])
    with pytest.raises(BankError, match="cannot be written"):
        bank.export_speakers(file.with_name("missing") / "new", "speaker 10")
    monkeypatch.setattr(exports, "MAX_EXPORTED_TAKES", 2)
    with pytest.raises(BankError, match="fewer speakers"):
        bank.export_speakers(file.with_name("new"), bank.speakers)
    assert {path: path.read_bytes() for path in file.parent.iterdir()} == before


def test_files_of_other_kinds_change_nothing(tmp_path, bank):
    assert_refused(bank, SHIPPED, "not a speaker export")
    assert_refused(bank, tmp_path / "missing", "no such export")
    bank.backup(tmp_path / "copy.db")
    assert_refused(bank, tmp_path / "copy.db", "not a speaker export")
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(2**30 + 1)
    assert_refused(bank, tmp_path / "huge", "under 1,024 MB")


def test_a_newer_version_is_refused(file, bank):
    file.write_bytes(file.read_bytes().replace(b'"version":"1"', b'"version":"2"'))
    assert_refused(bank, file, "version 2 export.*upgrade")


def test_any_damage_is_refused(file, bank):
    intact, rng = file.read_bytes(), random.Random(0)
    for _ in range(200):
        place = rng.randrange(len(intact))
        flipped = intact[:place] + bytes([intact[place] ^ 1 << rng.randrange(8)])
        file.write_bytes(rng.choice([intact[:place], flipped + intact[place + 1 :]]))
        assert_refused(bank, file, "export")


@pytest.mark.parametrize(
    ("speakers", "cause"),
    [
        ([], "length >= 1"),
        ([("민수", 3)], "belong to no take"),
        ([("민수", 3), ("Ana", 3)], "'Ana' are missing"),
        ([("Ana", 3), (" Ana", 2)], "'Ana' twice"),
        ([("민수", 3), ("\x1b[2J", 2)], "not printable"),
        ([("민수", 10**12)], "<= 1000"),
        ([(7, 3)], "Expected `str`"),
    ],
)
def test_a_list_of_speakers_that_is_wrong(file, bank, speakers, cause):
    header, arrays = EXPORT_FILE.read(file)
    header["speakers"] = [{"name": name, "takes": count} for name, count in speakers]
    EXPORT_FILE.write(file, header, arrays)
    assert_refused(bank, file, cause)


def test_a_recipe_of_ones_own_must_have_the_same_settings_and_be_able_to_use_the_takes(file, bank):
    with open_bank(file.with_name("other.db"), ballast=7) as other:
        assert_refused(other, file, "ballast=100, where this bank has 7")
    header, arrays = EXPORT_FILE.read(file)
    EXPORT_FILE.write(file, header, arrays | {"1.1.spectrum": np.ones(3, np.float32)})
    assert_refused(bank, file, "'Ana' are not valid: the recipe cannot model them")


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """For each recipe, an export of a synthetic voice, one of whose takes is by telephone."""
    folder, voice = tmp_path_factory.mktemp("exports"), Voice.from_seed(0)
    telephone = voice.say(take=2)[0][::2], 8000
    for recipe in RECIPES:
        with SpeakerBank(recipe=recipe) as source:
            source.enroll("Ana", [voice.say(take=0), telephone])
            source.export_speakers(folder / recipe, "Ana")
    return folder


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*/*.db")), ids=lambda path: path.stem)
def test_people_move_out_of_a_released_bank(path, tmp_path):
    with (
        SpeakerBank(shutil.copy(path, tmp_path)) as source,
        SpeakerBank(recipe=path.stem) as target,
    ):
        source.export_speakers(tmp_path / "people", ["Ana", "민수"])
        target.import_speakers(tmp_path / "people")
        assert target.take_counts == {name: source.take_counts[name] for name in ("Ana", "민수")}
        assert target.identify(path.with_name("ana.flac")).candidates[0].name == "Ana"


def test_only_the_settings_that_shape_features_must_agree(real, tmp_path):
    with SpeakerBank(recipe=make_recipe("paper", {"n_states": 4, "pca": 0})) as bank:
        assert bank.import_speakers(real / "paper")["Ana"].total_takes == 2
    with SpeakerBank(tmp_path / "a.db", recipe=make_recipe("paper", {"hop": 160})) as bank:
        assert_refused(bank, real / "paper", "hop=128, where this bank has 160")
        assert_refused(bank, real / "passphrase", "for the 'passphrase' recipe")
    assert EXPORT_FILE.read(real / "passphrase")[0]["settings"] == {}


@pytest.mark.parametrize(
    ("recipe", "array", "spoil", "cause"),
    [
        ("passphrase", "levels", lambda a: a.astype(np.int8), "must be uint8"),
        ("passphrase", "levels", lambda a: a[:, 1:], "bands"),
        ("passphrase", "levels", lambda a: a[1:], "as many frames"),
        ("passphrase", "levels", np.ravel, "2 dimensions"),
        ("passphrase", "levels", np.zeros_like, "mean power"),
        ("passphrase", "levels", lambda a: a | 255, "mean power"),
        ("passphrase", "active", np.zeros_like, "active frames"),
        ("passphrase", "active", lambda a: (a.view(np.uint8) * 2).view(bool), "active must"),
        ("passphrase", "snr", lambda a: a * np.nan, "NaN"),
        ("passphrase", "snr", lambda a: a * 1e6, "snr must"),
        ("free-speech", "pitch", np.zeros_like, "pitch must"),
        ("free-speech", "extra", lambda _: np.zeros(1), "must have the arrays"),
        ("paper", "frames", lambda a: a[:3], "number of frames"),
        ("paper", "frames", lambda a: a[:, 1:], "25 columns"),
        ("paper", "frames", lambda a: a * 1e30, "size of a coefficient"),
        ("paper", "band", lambda a: a - 1, "band must"),
    ],
)
def test_features_that_the_recipe_cannot_have_made(real, tmp_path, recipe, array, spoil, cause):
    header, arrays = EXPORT_FILE.read(real / recipe)
    arrays[f"0.1.{array}"] = spoil(arrays.get(f"0.1.{array}"))
    EXPORT_FILE.write(tmp_path / "spoilt", header, arrays)
    with SpeakerBank(tmp_path / "voices.db", recipe=recipe) as bank:
        assert_refused(bank, tmp_path / "spoilt", f"'Ana' are not valid: .*{cause}")


@pytest.mark.parametrize("recipe", list(RECIPES))
def test_the_poorest_features_that_pass_do_no_harm(real, tmp_path, recipe):
    header, arrays = EXPORT_FILE.read(real / recipe)
    for key, array in arrays.items():
        if array.ndim:
            level = {"levels": 170, "active": True, "frames": 0}[key[4:]]
            arrays[key] = np.full_like(array[:15], level)
    EXPORT_FILE.write(tmp_path / "flat", header, arrays)
    voice = Voice.from_seed(1)
    with SpeakerBank(recipe=recipe) as bank:
        bank.import_speakers(tmp_path / "flat")
        bank.enroll("Bo", [voice.say(take=number) for number in range(3)])
        found = bank.identify(voice.say(take=5))
    assert found.candidates[0].name == "Bo"
    assert np.isfinite([candidate.score for candidate in found.candidates]).all()
