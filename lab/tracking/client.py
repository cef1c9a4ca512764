"""Imports MLflow, with everything that would call home switched off first."""

from __future__ import annotations

import os
from types import ModuleType

from lab.errors import UsageError

_QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_MODEL_CATALOG_URI": "",
}


def load_mlflow() -> ModuleType:
    """It takes seconds to import, so only a call that needs it pays."""
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    try:
        import mlflow
    except ModuleNotFoundError:
        raise UsageError("MLflow is not installed", help="run `pip install mlflow`") from None
    return mlflow
