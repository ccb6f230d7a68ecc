"""A real Dask cluster of two worker processes on this machine's loopback address."""

import logging
import os
import signal
from contextlib import contextmanager

from distributed import Client, LocalCluster


@contextmanager
def local_cluster():
    """Yield the scheduler's address, and a function that kills one worker outright."""
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):

        def kill_a_worker():
            client.wait_for_workers(2)
            os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)

        yield cluster.scheduler_address, kill_a_worker
