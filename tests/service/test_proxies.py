"""The recipes for HTTPS in the docs, run by the proxies themselves on loopback."""

import re
import socket
import ssl
import subprocess
import time
from pathlib import Path

import httpx
import pytest

from tests.service.browsers import program
from tests.service.calls import bearer, enroll, identify
from tests.service.serving import serving, wav
from tests.service.streams import exchange, stream

DOCS = Path(__file__).parents[2] / "docs" / "deployment.md"


def recipe(language, replacements):
    text = re.search(f"```{language}\n(.*?)```", DOCS.read_text(), re.DOTALL)[1]
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, new)
    return text


def caddy(folder, port, upstream):
    site = f"127.0.0.1:{port} {{\nbind 127.0.0.1\ntls {folder}/voices.pem {folder}/voices.key"
    text = recipe("caddyfile", {"voices.example.org {": site, "127.0.0.1:8000": upstream})
    (folder / "Caddyfile").write_text("{\nadmin off\nauto_https off\n}\n" + text)
    return [program("caddy"), "run", "--config", folder / "Caddyfile"]


def nginx(folder, port, upstream):
    changes = {"127.0.0.1:8000": upstream, " 443": f" 127.0.0.1:{port}", "/etc/ssl": str(folder)}
    # Its temporary folder is a file, so any upload that it spools fails.
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    paths = "".join(f"{kind}_temp_path voices.pem;" for kind in kinds)
    text = f"events {{}} http {{ access_log off; {paths} {recipe('nginx', changes)} }}"
    (folder / "nginx.conf").write_text(f"daemon off; master_process off; pid pid; {text}")
    return [program("nginx"), "-e", "stderr", "-p", folder, "-c", "nginx.conf"]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("proxied")
    command = [program("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=x"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "voices.key"]
    subprocess.run([*command, "-out", "voices.pem"], cwd=folder, check=True, capture_output=True)
    with (
        (folder / "log").open("w") as log,
        serving(folder / "bank.db", "--trust-proxy=127.0.0.1", stderr=log) as (_, url, token),
    ):
        yield folder, httpx.URL(url).netloc.decode(), token


@pytest.fixture(params=[caddy, nginx])
def proxied(request, service):
    """Yield the proxy's address, the TLS context that trusts it, and the token."""
    folder, upstream, token = service
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    command = request.param(folder, address[1], upstream)
    with subprocess.Popen(command, env={"HOME": str(folder)}) as proxy:
        try:
            while not is_listening(address):
                assert proxy.poll() is None
                time.sleep(0.05)
            trust = ssl.create_default_context(cafile=folder / "voices.pem")
            yield f"https://127.0.0.1:{address[1]}/", trust, token
        finally:
            proxy.terminate()


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


def test_the_recipe_passes_large_uploads_streams_and_the_true_address(service, proxied):
    url, trust, token = proxied
    transport = httpx.HTTPTransport(verify=trust, local_address="127.0.0.7")
    headers = bearer(token) | {"X-Forwarded-For": "192.0.2.66"}
    with httpx.Client(base_url=url, headers=headers, transport=transport, timeout=600) as client:
        assert "Enrol a speaker" in client.get("/").text
        takes = [("take.wav", wav(1, take)) for take in range(3)]
        assert enroll(client, "Ana", *takes, existing="replace").status_code == 201
        assert identify(client, takes[0]).json()["candidates"][0]["name"] == "Ana"
        assert "a.txt: " in identify(client, ("a.txt", b"notes " * 500_000)).json()["error"]
    with stream(url, token, ssl=trust, source_address=("127.0.0.7", 0)) as connection:
        assert exchange(connection, [bytes(3200), "end"]) == ([], 1000)
    assert set(re.findall(r"client=(\S+)", (service[0] / "log").read_text())) == {"127.0.0.7"}
