"""The JSON Schemas that editors use to complete and check an activity's TOML files."""

from __future__ import annotations

import json

from lab import flow
from lab.activity.manifest import Manifest
from lab.errors import UsageError

_DIALECT = "https://json-schema.org/draft/2020-12/schema"


def published(format: str) -> str:
    """The text of the schema of the `manifest` or the `flow`."""
    schemas = {"manifest": Manifest.model_json_schema, "flow": flow.json_schema}
    if format not in schemas:
        raise UsageError(f"there is no schema `{format}`", help="use `manifest` or `flow`")
    schema = {"$schema": _DIALECT, **schemas[format](), "title": f"Replay Lab {format}"}
    return json.dumps(schema, indent=2, ensure_ascii=False) + "\n"
