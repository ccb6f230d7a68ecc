from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import sync_playwright

from speakerid.service.app import create_app
from tests.bank import toy
from tests.service.calls import DOOR, FULL, SCRAPER, bearer


@pytest.fixture
def bank():
    with toy.open_bank() as bank:
        bank.enroll_many({"민수": toy.takes(0), "Ana": toy.takes(1)})
        yield bank


@pytest.fixture
def app(bank):
    return create_app(
        bank, token=FULL, recognise_tokens=[DOOR], metrics_token=SCRAPER, max_upload_mb=1
    )


@pytest.fixture
def connect(app):
    """Return a client with a token, at an address that it only claims."""
    with ExitStack() as stack:

        def connect(token, address="192.0.2.1"):
            client = TestClient(app, headers=bearer(token), client=(address, 1))
            return stack.enter_context(client)

        yield connect


@pytest.fixture
def client(connect):
    return connect(FULL)


@pytest.fixture
def door(connect):
    return connect(DOOR)


@pytest.fixture(scope="module")
def playwright():
    """It runs an event loop in this thread, which must end before other modules' tests."""
    with sync_playwright() as playwright:
        yield playwright
