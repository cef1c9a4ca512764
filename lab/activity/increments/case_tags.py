"""The standard CMMN that makes a step one to ask for, as the scaffold and increments write it."""

from __future__ import annotations

from lab.activity.increments.xmltext import Tag

FEEL = "https://www.omg.org/spec/DMN/20230324/FEEL/"
RULES = {"repeats": "repetitionRule", "required": "requiredRule", "manual": "manualActivationRule"}
"""In the schema's order."""


def on_request(file_item_id: str) -> Tag:
    event = [Tag("standardEvent", {}, "update")]
    return Tag("caseFileItemOnPart", {"sourceRef": file_item_id}, event)


def on_item(item_id: str, event: str) -> Tag:
    return Tag("planItemOnPart", {"sourceRef": item_id}, [Tag("standardEvent", {}, event)])


def item_control(**wanted: bool) -> list[Tag]:
    rules = [Tag(name) for key, name in RULES.items() if wanted.get(key)]
    return [Tag("itemControl", {}, rules)] if rules else []
