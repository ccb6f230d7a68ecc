import numpy as np
import pytest

import hmmcore


@pytest.fixture(params=hmmcore.instruction_sets())
def every_instruction_set(request):
    before = hmmcore.instruction_set()
    hmmcore.use_instruction_set(request.param)
    yield
    hmmcore.use_instruction_set(before)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
