import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from click.testing import CliRunner

from speakerid import SpeakerBank
from speakerid.cli import main
from tests.service.serving import serving, wav


def test_a_crowd_loses_nothing_and_the_defaults_are_safe(tmp_path, capfd):
    with (
        serving(tmp_path / "bank.db", "--no-limit-rejections") as (process, url, token),
        httpx.Client(base_url=url, timeout=600, trust_env=False) as client,
    ):
        assert url.startswith("http://127.0.0.1:")
        assert len(token) >= 32
        assert client.get("/speakers").status_code == 401
        client.headers["Authorization"] = f"Bearer {token}"

        def visit(voice):
            files = [("files", wav(voice, take)) for take in range(2)]
            enrolled = client.post("/speakers", data={"name": str(voice)}, files=files)
            found = client.post("/identify", data={"top": 32}, files={"file": wav(voice)})
            names = [candidate["name"] for candidate in found.json()["candidates"]]
            return enrolled.status_code, str(voice) in names

        with ThreadPoolExecutor(32) as crowd:
            assert set(crowd.map(visit, range(32))) == {(201, True)}

        # A forwarding header is the client's own word, so it buys no further guesses.
        guesses = [{"Authorization": "x", "X-Forwarded-For": f"192.0.2.{n}"} for n in range(11)]
        assert [client.get("/speakers", headers=h).status_code for h in guesses][-1] == 429

    assert process.returncode == 130
    assert "Traceback" not in capfd.readouterr().err
    with SpeakerBank(tmp_path / "bank.db") as bank:
        assert bank.take_counts == {str(voice): 2 for voice in range(32)}


def test_a_port_in_use_is_explained_and_no_bank_is_made(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        result = CliRunner().invoke(main, ["serve", str(tmp_path / "bank.db"), "--port", port])
    assert result.exit_code == 2
    assert "choose another --host or --port" in result.stderr
    assert not any(tmp_path.iterdir())


def test_an_unusable_token_is_explained_and_no_bank_is_made(tmp_path):
    arguments = ["serve", str(tmp_path / "bank.db"), "--port=0", "--token", "two words"]
    assert "no spaces" in CliRunner().invoke(main, arguments).stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("module", ["uvicorn", "python_multipart"])
def test_a_missing_extra_is_explained(tmp_path, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    result = CliRunner().invoke(main, ["serve", str(tmp_path / "bank.db")])
    assert result.exit_code == 2
    assert "pip install '.[serve]' in speakerid's folder" in result.stderr
