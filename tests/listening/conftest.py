import pytest

from speakerid import SpeakerBank
from tests.listening.scenes import FAMILY, takes


@pytest.fixture(scope="package")
def family_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("family") / "family.db"
    with SpeakerBank(path) as bank:
        bank.enroll_many({name: takes(name) for name in FAMILY})
    return path


@pytest.fixture(scope="package")
def family(family_file):
    """Not to be changed."""
    with SpeakerBank(family_file) as bank:
        yield bank
