"""Joining a Ray cluster, or starting one that never reaches beyond this machine."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

import ray

from depthlab.errors import LabError

LOCAL_ENVIRONMENT = {
    # Despite its name this holds on Linux too: the node takes the loopback address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_worker_niceness": "0",  # as a serial run has; by default any other program starves them
}


@contextmanager
def connected(address: str) -> Iterator[None]:
    """`address` is `local`, or whatever `ray.init` takes: `auto`, `HOST:PORT`, `ray://...`."""
    with patch.dict(os.environ, LOCAL_ENVIRONMENT if address == "local" else {}):
        try:
            if address == "local":
                _start_local()
            else:
                _check_reachable(address)
                ray.init(address, logging_level=logging.ERROR)
        except (OSError, RuntimeError, ValueError) as error:
            raise LabError(f"--ray {address}: {error}") from None
        try:
            yield
        finally:
            ray.shutdown()


def _check_reachable(address: str) -> None:
    """Ray itself keeps trying a mistyped address for many minutes."""
    parts = urlsplit(address if "//" in address else f"//{address}")
    if parts.port:
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()


def _start_local() -> None:
    with (
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),  # read at import
        # With the dashboard and usage statistics both off, Ray 2.61 still starts this process,
        # which then queries the cloud metadata address. Drop the patch when an option stops that.
        patch("ray._private.node.Node.start_api_server"),
    ):
        ray.init(
            "local",
            include_dashboard=False,
            resources={"TPU": 0},  # detecting a TPU queries that address too
            logging_level=logging.ERROR,
        )
