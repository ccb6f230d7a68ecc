"""Requests to a service over a toy bank, in which 민수 is voice 0 and Ana is voice 1."""

from prometheus_client.parser import text_string_to_metric_families

from tests.audio.encoding import with_libsndfile
from tests.bank import toy

FULL, DOOR, SCRAPER = "open-sesame", "front-door", "prometheus"
STRANGER = 7


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def upload(voice, number=9, **how):
    return f"take{number}.wav", with_libsndfile(*toy.take(voice, number, **how))


def enroll(client, name, *uploads, **fields):
    files = [("files", upload) for upload in uploads]
    return client.post("/speakers", data={"name": name, **fields}, files=files)


def verify(client, name, voice, **fields):
    file = upload(voice) if isinstance(voice, int) else voice
    return client.post("/verify", data={"name": name, **fields}, files={"file": file})


def identify(client, voice, **fields):
    file = upload(voice) if isinstance(voice, int) else voice
    return client.post("/identify", data=fields, files={"file": file})


def form(**fields):
    """Encode bytes and `(file name, bytes)` as they are, for `client.post(path, **form(...))`."""
    content = b""
    for name, value in fields.items():
        suffix, value = (
            (f'; filename="{value[0]}"', value[1]) if type(value) is tuple else ("", value)
        )
        content += (
            f'--edge\r\nContent-Disposition: form-data; name="{name}"{suffix}\r\n\r\n'.encode()
        )
        content += value + b"\r\n"
    headers = {"Content-Type": "multipart/form-data; boundary=edge"}
    return {"headers": headers, "content": content + b"--edge--\r\n"}


def samples(scrape, name):
    """Return a metric's values, by the values of its labels in the order of their names."""
    return {
        tuple(value for _, value in sorted(sample.labels.items())): sample.value
        for family in text_string_to_metric_families(scrape.text)
        for sample in family.samples
        if sample.name == name
    }
