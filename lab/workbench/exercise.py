"""What a re-run or an eval must have exercised to settle a difference that replay cannot judge.

Only method is listed here. Authority, limits and whatever else is not listed is never settled.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeAlias

from lab.activity import Activity
from lab.activity.diff.model import METHOD
from lab.activity.skills import SKILL_FILE, SKILLS
from lab.errors import ModelError

Marks: TypeAlias = frozenset[str]

AGENT = "an agent took a turn"
PORTS = "the ports were computed"

_MAPPED = ("input ", "output ", "template", "port ")
_PROSE = (".md", ".txt")


def loaded(skill: str, file: str = SKILL_FILE) -> str:
    return f"`{SKILLS}/{skill}/{file}` was loaded"


def missed(skill: str, file: str = SKILL_FILE) -> str:
    return f"the recording had loaded `{SKILLS}/{skill}/{file}`"


def done(step: str) -> str:
    return f"`{step}` was done"


def demands(old: Activity, new: Activity) -> dict[str, Marks]:
    """By the sentence that `diff` gives each difference."""
    found = [
        ("the manual is edited beyond the model's own change", [AGENT]),
        *_skills(old, new),
        *_steps(old, new),
        *(
            (f"the tool `{tool}` changes in `description`", [AGENT, done(tool)])
            for tool in new.manifest.tools
        ),
    ]
    return {sentence: frozenset(marks) for sentence, marks in found}


def _skills(old: Activity, new: Activity) -> Iterator[tuple[str, list[str]]]:
    try:
        names = {**old.skills, **new.skills}
    except ModelError:
        return  # The review reports a malformed skill.
    for name in names:
        before, after = old.skills.get(name), new.skills.get(name)
        for file in before.files if before else ():
            gone = missed(name, file) if after else missed(name)
            yield f"in the skill `{name}`, `{file}` is removed", [AGENT, gone]
        if after is None:
            continue
        widens = before and not set(after.allowed_tools) <= set(before.allowed_tools)
        for file in after.files:
            # To read a script is not to run it.
            if file.endswith(_PROSE) and not (widens and file == SKILL_FILE):
                for how in ("is new", "is edited"):
                    yield f"in the skill `{name}`, `{file}` {how}", [loaded(name, file)]


def _steps(old: Activity, new: Activity) -> Iterator[tuple[str, list[str]]]:
    what = f"changes in {METHOD}"
    for name, after in new.logic.paradigm.elements.items():
        before = old.logic.paradigm.elements.get(name)
        if before is None or before.settings == after.settings or after.kind == "human":
            continue
        changed = {label for label, _ in {*before.settings} ^ {*after.settings}}
        if all(label.startswith(_MAPPED) for label in changed):
            if after.kind == "root":
                yield f"the task as a whole {what}", [PORTS]
            else:
                yield f"the step `{name}` {what}", [done(name)]
