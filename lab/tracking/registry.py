"""Shows the library in MLflow's model registry. What is live is never read back from there."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any

from lab.tracking.address import TrackingError
from lab.tracking.history import History
from lab.tracking.store import Store, safe_key, unless

FOLDER = "activity"
_LIVE = "live"


def model_name(activity: str) -> str:
    return f"replay-lab.{safe_key(activity)}"


def register(store: Store, activity: str, logbook: str) -> str:
    """Gives the logbook of whoever registered the activity first."""
    name = model_name(activity)
    with store.client() as client:
        with unless("RESOURCE_ALREADY_EXISTS"):
            client.create_registered_model(name, {"logbook": logbook})
        return str(client.get_registered_model(name).tags["logbook"])


def mirror(store: Store, read: Callable[[], History]) -> None:
    """The decision stands by now, so a failure here is no error. The next decision catches up."""
    try:
        with store.client() as client:
            _catch_up(client, read())
    except TrackingError as error:
        logging.getLogger("lab").warning(
            "note: this is recorded, but MLflow's registry does not show it yet: %s", error.message
        )


def _catch_up(client: Any, history: History) -> None:
    name = model_name(history.name)
    shown = {
        int(found.tags["version"]): found
        for found in client.search_model_versions(f"name = '{name}'")
        if "version" in found.tags
    }
    for number, stored in history.stored.items():
        event = history.origins[number]
        if number not in shown:
            tags = event.model_dump(include={"version", "parent", "by", "proposal", "gate"})
            tags = {key: str(value) for key, value in tags.items() if value is not None}
            source = f"runs:/{stored.run}/{FOLDER}"
            shown[number] = client.create_model_version(
                name, source, stored.run, {**tags, "hash": stored.hash}, await_creation_for=0
            )
        retired = "true" if number in history.retired else "false"
        if shown[number].tags.get("retired", "false") != retired:
            client.set_model_version_tag(name, shown[number].version, "retired", retired)
    if history.live:
        client.set_registered_model_alias(name, _LIVE, shown[history.live].version)
    elif history.stored:
        client.delete_registered_model_alias(name, _LIVE)
