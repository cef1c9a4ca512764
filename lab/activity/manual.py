"""The manual: prose that people write, and one block that follows the model."""

from __future__ import annotations

import re

from lab.activity.logic import Logic

_OPEN = "<!-- model: written by the lab, and rewritten by each increment -->"
_CLOSE = "<!-- /model -->"
_BLOCK = re.compile(r"<!-- model\b.*?-->.*?<!-- /model -->", re.DOTALL)
_OWN_LINE = re.compile(r"|<!--.*-->|Model version: .*|## (Preconditions|Criteria)|- `.*`.*: .*")


def model_block(logic: Logic) -> str:
    """What the model demands, told from the model alone."""
    lines = [_OPEN, f"Model version: {logic.manifest.version}"]
    demands = [
        f"- `{rule.owner}`: {rule.text}"
        for condition, rules in logic.conditions.items()
        if condition.role == "precondition"
        for rule in rules
    ]
    criteria = [
        f"- `{name}` ({each.level}): {' '.join((each.condition or each.text).split())}"
        for name, each in logic.manifest.criteria.items()
    ]
    for heading, items in (("Preconditions", demands), ("Criteria", criteria)):
        if items:
            lines += ["", f"## {heading}", "", *items]
    return "\n".join([*lines, _CLOSE])


def split(manual: bytes) -> tuple[str, str]:
    """The prose, with any that strayed into the model's block, and that block."""
    text = manual.decode("utf-8-sig", errors="backslashreplace").replace("\r\n", "\n")
    block = found[0] if (found := _BLOCK.search(text)) else ""
    strays = [line for line in block.split("\n") if not _OWN_LINE.fullmatch(line)]
    return "\n".join([_BLOCK.sub("", text, count=1).strip(), *strays]), block


def updated(manual: bytes, logic: Logic) -> bytes:
    """The manual with its block brought up to date, and its prose untouched."""
    newline = b"\r\n" if b"\r\n" in manual else b"\n"
    block = model_block(logic).encode().replace(b"\n", newline)
    pattern = re.compile(_BLOCK.pattern.encode(), re.DOTALL)
    if pattern.search(manual):
        return pattern.sub(lambda _: block, manual, count=1)
    return (manual.rstrip() + newline * 2).lstrip() + block + newline
