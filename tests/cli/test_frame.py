"""How a real process ends, and what it imports."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import soundfile
from click.testing import CliRunner

from speakerid import SpeakerBank
from speakerid.cli import main
from speakerid.synthetic import Voice

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")

SPEAKERID = [sys.executable, "-m", "speakerid"]
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, voice = tmp_path_factory.mktemp("frame"), Voice.from_seed(1)
    with SpeakerBank(folder / "voices.db") as bank:
        bank.enroll("민수", [voice.say(take=take) for take in range(3)])
    soundfile.write(folder / "door.wav", *voice.say(take=3))
    return bank.path, folder / "door.wav"


def run(command, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run(command, cwd=ROOT, timeout=300, **options)


def test_every_command_loads_and_has_help():
    for name in main.commands:
        result = CliRunner().invoke(main, [name, "--help"])
        assert (result.exit_code, result.stdout[:6]) == (0, "Usage:")


def test_identify_imports_nothing_heavy(files):
    result = run([sys.executable, "-X", "importtime", *SPEAKERID[1:], "identify", *files])
    imported = {line.split("|")[-1].strip() for line in result.stderr.decode().splitlines()}
    heavy = {"av", "matplotlib", "rich", "sklearn", "scipy.linalg", "scipy.signal", "scipy.stats"}
    assert result.returncode == 0
    assert "speakerid.audio.decoding" in imported
    assert not imported & heavy


def test_a_closed_pipe_ends_quietly(files):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        result = run([*SPEAKERID, "identify", *files], stdout=pipe)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_output_to_a_full_disk_is_an_error(files):
    with Path("/dev/full").open("wb") as full:
        result = run([*SPEAKERID, "list", files[0]], stdout=full)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)


def test_a_name_survives_a_terminal_that_cannot_show_it(files):
    result = run([*SPEAKERID, "list", files[0]], env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (result.returncode, result.stdout) == (0, b"\\ubbfc\\uc218\n")


def test_ctrl_c_ends_a_command_that_is_waiting_for_another_writer(files, tmp_path):
    bank, door = files
    (tmp_path / "list.csv").write_text(f"path,speaker\n{door},Ana\n")
    # A shell starts background jobs with Ctrl-C ignored, and children inherit that.
    start = "import signal as s, speakerid.cli as c; s.signal(2, s.default_int_handler); c.main()"
    command = [sys.executable, "-c", start, "enroll", bank, "--manifest", tmp_path / "list.csv"]
    with closing(sqlite3.connect(bank)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE) as process:
            process.stderr.readline()
            process.send_signal(signal.SIGINT)
            rest = process.stderr.read()
    assert (process.returncode, rest.splitlines()[-1]) == (130, b"Interrupted.")
    with SpeakerBank(bank) as reopened:
        assert reopened.speakers == ["민수"]


def test_sigterm_leaves_no_scratch_files(tmp_path):
    command = [*SPEAKERID, "demo", "--speakers", "2000", "--out", tmp_path]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE) as process:
        assert any(line.startswith(b"Synthesising") for line in process.stderr)
        process.terminate()
        rest = process.stderr.read()
    assert (process.returncode, rest) == (-signal.SIGTERM, b"")
    assert not any(tmp_path.iterdir())


def test_sigterm_ends_an_event_loop_that_is_busy():
    program = """if True:
        import asyncio, signal
        from speakerid.cli.termination import tidy_termination

        async def serve():
            asyncio.get_running_loop().call_soon(signal.raise_signal, signal.SIGTERM)
            await asyncio.sleep(1)

        with tidy_termination():
            asyncio.run(serve())
    """
    ended = subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=False)
    assert ended.returncode == -signal.SIGTERM


def test_a_fault_of_our_own_is_not_mistaken_for_no_match(files, monkeypatch):
    monkeypatch.setattr(SpeakerBank, "identify", lambda *_, **__: 1 / 0)
    result = CliRunner().invoke(main, ["identify", *map(str, files)])
    assert result.exit_code == 2
    assert "ZeroDivisionError" in result.stderr
