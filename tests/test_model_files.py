import os

import pytest

from speakerid.errors import ModelError
from speakerid.model_files import ModelFile


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_only_a_regular_file_is_replaced(tmp_path):
    pipe, kind = tmp_path / "pipe", ModelFile("toy model", 1)
    os.mkfifo(pipe)
    for call in (kind.check_destination, lambda path: kind.write(path, {}, {})):
        with pytest.raises(ModelError, match="a device or a pipe"):
            call(pipe)
    assert pipe.is_fifo()
