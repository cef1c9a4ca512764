"""Reads the traces of an experiment from a tracking store."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lab.errors import InputError, Place, UsageError, did_you_mean
from lab.tracking.client import load_mlflow

_PAGE = 200


def experiment_traces(experiment: str, uri: str | None = None) -> Iterator[tuple[str, str]]:
    """Each trace's id and JSON text, oldest first. The experiment goes by name or id."""
    uri = uri or os.environ.get("MLFLOW_TRACKING_URI")
    if not uri:
        help = "give `--tracking-uri`, or set MLFLOW_TRACKING_URI"
        raise UsageError("no tracking store is named", help=help)
    place = Place(re.sub(r"//[^/]*@", "//", uri).partition("?")[0])
    # MLflow would make an empty store, and then find nothing in it.
    if uri.startswith("sqlite:///") and not Path(uri[10:].partition("?")[0]).is_file():
        raise InputError("there is no tracking store here", place)
    mlflow = load_mlflow()
    try:
        client = mlflow.MlflowClient(uri)
        yield from _pages(client, _experiment_id(client, experiment, place))
    except mlflow.exceptions.MlflowException as error:
        cause = re.sub(r"//[^/\s]*@", "//", str(error))
        raise InputError(f"the tracking store cannot be read: {cause}", place) from None


def _experiment_id(client: Any, wanted: str, place: Place) -> str:
    if found := client.get_experiment_by_name(wanted):
        return str(found.experiment_id)
    if wanted.isdecimal():
        return str(client.get_experiment(wanted).experiment_id)
    names = [experiment.name for experiment in client.search_experiments()]
    help = did_you_mean(wanted, names) or f"the experiments are {', '.join(names[:20])}"
    raise InputError(f"there is no experiment `{wanted}`", place, help)


def _pages(client: Any, experiment_id: str) -> Iterator[tuple[str, str]]:
    token = None
    while True:
        # A search for spans leaves out the traces that it cannot load; `get_trace` raises.
        page = client.search_traces(
            locations=[experiment_id],
            max_results=_PAGE,
            order_by=["timestamp_ms ASC"],
            page_token=token,
            include_spans=False,
        )
        for found in page:
            trace_id = found.info.trace_id
            yield trace_id, client.get_trace(trace_id, display=False).to_json()
        if not (token := page.token):
            return
