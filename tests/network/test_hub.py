"""The hub's own client, against a server on this machine that speaks as the hub does."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import huggingface_hub.constants
import pytest

from speakerid import ModelError
from speakerid.network.files import read_network
from tests.network import graphs

CONTENT = graphs.tiny().SerializeToString()
COMMIT = "1234abcd" * 5
ADDRESS = "hf://owner/repo/onnx/CAM++.onnx"


@pytest.fixture
def requests(tmp_path, monkeypatch):
    seen = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            seen.append(self.path)
            found = unquote(self.path).endswith("/onnx/CAM++.onnx")
            self.send_response(200 if found else 404)
            if not found:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", f'"{hashlib.sha256(CONTENT).hexdigest()}"')
            self.send_header("Content-Length", str(len(CONTENT) * found))
            self.end_headers()
            if found and self.command == "GET":
                self.wfile.write(CONTENT)

        do_GET = do_HEAD

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        for name, value in {
            "ENDPOINT": endpoint,
            "HUGGINGFACE_CO_URL_TEMPLATE": endpoint + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_ETAG_TIMEOUT": 10,
            "HF_HUB_DOWNLOAD_TIMEOUT": 10,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }.items():
            monkeypatch.setattr(huggingface_hub.constants, name, value)
        yield seen
        server.shutdown()


def test_a_file_is_downloaded_once_and_then_found_offline_by_its_commit(requests):
    file = read_network(ADDRESS)
    assert file.content == CONTENT
    assert file.source == f"hf://owner/repo@{COMMIT}/onnx/CAM++.onnx"
    requests.clear()
    assert read_network(ADDRESS) == read_network(file.source, download=False) == file
    assert not requests


def test_nothing_is_downloaded_unasked(requests):
    with pytest.raises(ModelError, match="not in this machine's hub cache"):
        read_network(ADDRESS, download=False)
    assert not requests


def test_a_file_that_the_hub_lacks_is_named(requests):
    with pytest.raises(ModelError, match=r"other\.onnx: it cannot be downloaded.*404"):
        read_network("hf://owner/repo/other.onnx")
