"""MLflow's own pages over a SQLite store, on loopback."""

from __future__ import annotations

import os
import socket
import sys

from lab.errors import UsageError
from lab.tracking import embedded
from lab.tracking.client import DEFAULTS
from lab.tracking.store import Store

HOST = "127.0.0.1"
_UNUSED = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}


def server_command(store: Store, port: int) -> tuple[list[str], dict[str, str]]:
    """The arguments and the environment of a server that nobody else can reach."""
    address = store.address
    if address.file is None or address.artifacts is None:
        raise UsageError(
            "`lab ui` serves only a SQLite store", address.place, "use `mlflow server` for this one"
        )
    with socket.socket() as trial:
        trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        try:
            trial.bind((HOST, port))
        except OSError as error:
            help = "choose another with `--port`"
            raise UsageError(f"cannot use port {port}: {error.strerror}", help=help) from None
    store.prepare()
    # MLflow reads each option from a variable too, those that switch off its protections included.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("MLFLOW_")}
    options = {
        "--backend-store-uri": address.uri,
        "--artifacts-destination": address.artifacts.as_uri(),
        "--host": HOST,
        "--port": str(port),
        "--workers": "1",
        "--allowed-hosts": f"{HOST}:{port},localhost:{port}",
        "--uvicorn-opts": "--log-level warning",
    }
    arguments = [word for option in options.items() for word in option]
    return (
        [sys.executable, "-m", "mlflow", "server", *arguments],
        {**environment, **DEFAULTS, **_UNUSED},
    )


def pages(store: Store, port: int) -> dict[str, str]:
    """Where each kind of run is listed. MLflow's own links lead to traces, and look empty."""
    ids = embedded.experiment_ids(store.address.file) if store.address.file else {}
    root = f"http://{HOST}:{port}/#"
    runs = {kind: f"{root}/experiments/{id}/runs" for kind, id in ids.items() if kind != "library"}
    return runs | {"versions": f"{root}/models"}
