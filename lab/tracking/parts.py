"""An activity as one package and several assets, each with a version line of its own."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Collection, Mapping
from typing import Any

from lab.activity import Activity, manual
from lab.activity.folder import FLOW, MANIFEST, MANUAL, working_files
from lab.activity.increments.tomltext import TomlText
from lab.tracking.store import digest

PACKAGE = "package"
_MODEL, _PROSE, _CRITERIA, _DECIDED = "model", "manual", "criteria", "decided_by"


def hashes(activity: Activity) -> dict[str, str]:
    """Of the package and of each asset. The version that a manifest states is part of neither."""
    parts: dict[str, dict[str, bytes]] = {}
    for name, data in working_files(activity.files).items():
        if name not in (MANIFEST, MANUAL):
            parts.setdefault(_part(name), {})[name] = data
    if prose := manual.split(activity.files.get(MANUAL, b""))[0]:
        parts[_PROSE] = {MANUAL: prose.encode()}
    for part, values in _manifest_parts(activity).items():
        if values:
            text = json.dumps(values, sort_keys=True, default=str)
            parts.setdefault(part, {})[MANIFEST] = text.encode()
    return {part: digest(files) for part, files in sorted(parts.items())}


def combine(base: Activity, donor: Activity, assets: Collection[str]) -> Activity:
    """`base`, with these assets as `donor` has them or lacks them."""
    if not assets:
        return base
    files = {name: data for name, data in base.files.items() if _part(name) not in assets}
    files |= {name: data for name, data in donor.files.items() if _part(name) in assets}
    toml, given = TomlText(files[MANIFEST]), _manifest_parts(donor)
    if _CRITERIA in assets:
        toml.put([_CRITERIA], given[_CRITERIA] or None)
    if _DECIDED in assets:
        for card in base.manifest.cards:
            toml.put(["cards", card, _DECIDED], given[_DECIDED].get(card))
    return base.with_files({**files, MANIFEST: toml.data}).refresh_manual()


def _part(file: str) -> str:
    folder, *rest = file.split("/")
    if folder == "skills" and len(rest) > 1:
        return f"skills/{rest[0]}"
    if not rest and (file == FLOW or file.lower().endswith(".cmmn")):
        return _MODEL
    if file.lower().endswith(".dmn"):
        return file
    return _PROSE if file == MANUAL else PACKAGE


def _manifest_parts(activity: Activity) -> Mapping[str, dict[str, Any]]:
    contract = tomllib.loads(activity.files[MANIFEST].decode("utf-8-sig"), parse_float=str)
    contract.pop("version", None)
    cards = contract.get("cards", {})
    return {
        _CRITERIA: contract.pop(_CRITERIA, {}),
        _DECIDED: {name: card.pop(_DECIDED) for name, card in cards.items() if _DECIDED in card},
        PACKAGE: contract,
    }
