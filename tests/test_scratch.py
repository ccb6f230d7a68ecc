import subprocess
import sys

from speakerid.scratch import scratch_folder

OWNER = """
import pathlib, sys
from speakerid.scratch import scratch_folder
with scratch_folder(pathlib.Path(sys.argv[1])) as folder:
    print(folder.name, flush=True)
    input()
"""


def test_only_the_folders_of_dead_processes_are_cleared(tmp_path):
    (tmp_path / "mine").mkdir()
    command = [sys.executable, "-c", OWNER, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        theirs = tmp_path / owner.stdout.readline().decode().strip()
        with scratch_folder(tmp_path) as outer, scratch_folder(tmp_path):
            assert outer.exists()
        owner.kill()
    assert theirs.exists()
    with scratch_folder(tmp_path):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]
