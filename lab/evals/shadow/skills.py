"""Finds the skill that a user has named, and what of it the tested model may read."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from lab.activity.folder import read_files
from lab.activity.skills import SKILL_FILE, SKILLS, Skill, read_skill
from lab.errors import LabError, ModelError, Place, UsageError
from lab.evals.shadow import strict_json


def open_skill(path: Path, name: str = "") -> Skill:
    """`path` is a skill, or a folder or activity that holds it. `name` chooses among several."""
    folder = path.parent if path.name == SKILL_FILE else path
    if not folder.is_dir():
        raise ModelError("there is no such folder", Place(str(path)), "name the skill's folder")
    if not (folder / SKILL_FILE).is_file():
        held = [*folder.glob(f"*/{SKILL_FILE}"), *folder.glob(f"{SKILLS}/*/{SKILL_FILE}")]
        if not held:
            help = "name the skill's folder, and mind the letter case"
            raise ModelError(f"the folder has no `{SKILL_FILE}`", Place(str(path)), help)
        folders = {file.parent.name: file.parent for file in sorted(held)}
        folder = folders[chosen(folders, name, str(path))]
    if folder.name in ("", ".."):
        folder = folder.resolve()
    try:
        return read_skill(read_files(folder), folder.as_posix())
    except OSError as error:
        message = f"the skill cannot be read: {error.strerror}"
        raise ModelError(message, Place(str(error.filename or folder))) from None


def chosen(skills: Mapping[str, object], name: str, holder: str) -> str:
    if name in skills or len(skills) == 1:
        return name if name in skills else next(iter(skills))
    help = "name the skill's own folder, or set `skill_name` in the evals file"
    listed = f"several skills ({', '.join(skills)})" if skills else "no skill"
    raise UsageError(f"this holds {listed}", Place(holder), help)


def references(skill: Skill) -> dict[str, str]:
    """Its text files, but for evals: many skills carry their own, answers and all."""
    texts = {}
    for path in skill.references:
        try:
            text = skill.reference(path)
        except LabError:
            continue
        if "evals" not in path.split("/")[:-1] and not _holds_answers(text):
            texts[path] = text
    return texts


def _holds_answers(text: str) -> bool:
    try:
        value = strict_json.loads(text)
    except ValueError:
        return False
    return isinstance(value, dict) and "evals" in value
