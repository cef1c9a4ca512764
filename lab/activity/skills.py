"""Skills in the Agent Skills format: `skills/<name>/SKILL.md`, and the files beside it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lab.activity.folder import content_hash
from lab.errors import ModelError, Place, UsageError, did_you_mean

SKILLS = "skills"
SKILL_FILE = "SKILL.md"

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_NAME = re.compile(r"[^\W_]+(-[^\W_]+)*")
_LONGEST = {"name": 64, "description": 1024, "compatibility": 500}
_KEYS = (*_LONGEST, "license", "metadata", "allowed-tools")
_MAX_FRONT_MATTER = 64_000


@dataclass(frozen=True)
class Skill:
    """How to use tools well. It carries method, never authority."""

    name: str
    description: str
    """When it applies. An agent always sees this, and loads the rest on demand."""
    body: str = field(repr=False)
    metadata: Mapping[str, str] = field(repr=False)
    allowed_tools: tuple[str, ...] = field(repr=False)
    files: Mapping[str, bytes] = field(repr=False, hash=False)
    """By their paths within the skill's folder."""
    folder: str = field(repr=False, compare=False)

    @cached_property
    def hash(self) -> str:
        return content_hash({f"{self.name}/{name}": data for name, data in self.files.items()})

    @property
    def version(self) -> str:
        """`metadata.version`, or else the start of the content hash."""
        return self.metadata.get("version") or self.hash[:12]

    @property
    def references(self) -> tuple[str, ...]:
        """The paths that `reference` can read."""
        return tuple(sorted(self.files.keys() - {SKILL_FILE}))

    def reference(self, path: str) -> str:
        """The text of one of the skill's other files."""
        if (name := posixpath.normpath(path)) not in self.files:
            message = f"the skill `{self.name}` has no file `{path}`"
            raise UsageError(message, Place(self.folder), did_you_mean(path, self.references))
        return _text(self.files[name], f"{self.folder}/{name}")

    def place(self, key: str) -> Place:
        """Where a key of the front matter stands."""
        return _place(self.reference(SKILL_FILE), f"{self.folder}/{SKILL_FILE}", key)


def skill_folders(files: Mapping[str, bytes]) -> dict[str, dict[str, bytes]]:
    """An activity's files under `skills/`, by skill."""
    folders: dict[str, dict[str, bytes]] = {}
    for path, data in sorted(files.items()):
        match path.split("/", 2):
            case [top, name, rest] if top == SKILLS:
                folders.setdefault(name, {})[rest] = data
    return folders


def read_skills(files: Mapping[str, bytes], origin: str) -> dict[str, Skill]:
    return {
        name: read_skill(own, posixpath.join(origin, SKILLS, name))
        for name, own in skill_folders(files).items()
    }


def read_skill(files: Mapping[str, bytes], folder: str) -> Skill:
    """`files` are those of one skill, and `folder` ends in its name."""
    file = f"{folder}/{SKILL_FILE}"
    if SKILL_FILE not in files:
        raise ModelError(f"the skill has no `{SKILL_FILE}`", Place(folder), "mind the letter case")
    text = _text(files[SKILL_FILE], file)
    found = _FRONT_MATTER.match(text)
    if not found:
        help = "start it with `name:` and `description:` between two `---` lines"
        raise ModelError("the skill has no front matter", Place(file, 1), help)
    front = _front_matter(found[1], file)
    for key, problem, advice in _faults(front, posixpath.basename(folder)):
        raise ModelError(problem, _place(text, file, key), advice)
    tools = front.get("allowed-tools", "")
    return Skill(
        front["name"],
        front["description"].strip(),
        text[found.end() :].strip(),
        front.get("metadata") or {},
        tuple(re.findall(r"[^\s,(]+(?:\(.*?\))?", tools) if isinstance(tools, str) else tools),
        dict(files),
        folder,
    )


def _text(data: bytes, file: str) -> str:
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise ModelError("the file is not UTF-8 text", Place(file), "save it as UTF-8") from None


def _front_matter(text: str, file: str) -> dict[str, Any]:
    import yaml  # only an activity with skills pays for the import

    if len(text) > _MAX_FRONT_MATTER:
        message = f"the front matter is longer than {_MAX_FRONT_MATTER:,} characters"
        raise ModelError(message, Place(file, 1), "move the detail to the body")
    try:
        # Every scalar stays text, so that the version `1.10` is not the number 1.1.
        front = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        place = Place(file, mark.line + 2 if mark else 1)
        help = "put text that holds `: ` in quotes"
        raise ModelError(f"malformed front matter: {cause}", place, help) from None
    if not isinstance(front, dict):
        raise ModelError("the front matter is not a list of `key: value` lines", Place(file, 2))
    return front


def _faults(front: dict[str, Any], folder_name: str) -> list[tuple[str, str, str | None]]:
    """The key, the problem and the help for each way in which the front matter is wrong."""
    faults: list[tuple[str, str, str | None]] = []
    for key, value in front.items():
        if key not in _KEYS:
            help = did_you_mean(key, _KEYS) or "move it under `metadata`"
            faults.append((key, f"unknown key `{key}`", help))
        elif key == "metadata":
            if value and not (isinstance(value, dict) and _all_text(value.values())):
                faults.append((key, "`metadata` maps keys to text", None))
        elif key == "allowed-tools" and isinstance(value, list) and _all_text(value):
            continue
        elif not isinstance(value, str):
            faults.append((key, f"`{key}` must be text", "put it in quotes"))
        elif len(value) > _LONGEST.get(key, len(value)):
            faults.append((key, f"`{key}` is longer than {_LONGEST[key]:,} characters", None))
    for key in ("name", "description"):
        if not str(front.get(key, "")).strip():
            faults.append((key, f"the skill has no `{key}`", "add it to the front matter"))
    name = str(front.get("name"))
    if not _NAME.fullmatch(name) or name != name.lower():
        help = "use lower-case letters, digits and single hyphens"
        faults.append(("name", f"`{name}` cannot be a skill's name", help))
    if name != folder_name:
        message = f"the skill `{name}` is in the folder `{folder_name}`"
        faults.append(("name", message, "give both the same name"))
    return faults


def _all_text(values: Any) -> bool:
    return all(isinstance(value, str) for value in values)


def _place(text: str, file: str, key: str) -> Place:
    found = re.search(rf"(?m)^{re.escape(key)}[ \t]*:", text)
    return Place(file, text.count("\n", 0, found.start() if found else 0) + 1)
