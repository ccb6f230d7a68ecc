import multiprocessing

import pytest


@pytest.fixture(scope="session")
def processes():
    """Starts each process by a fork, with the imports done."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        pytest.skip("needs POSIX signals and a fork server")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.store.test_kills"])
    return context
