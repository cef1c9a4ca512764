"""Label files: CSV or JSON Lines of task, label, and optionally reason and group."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from lab.errors import InputError, Place
from lab.importers import sheets
from lab.importers.feedback import label_of
from lab.importers.reading import Options, Reading
from lab.importers.shapes import fit, listed
from lab.importers.sheets import Role

# A bare `id` comes last, since beside another it is the label's own.
_TASKS = "task task_id trace_id run_id conversation_id case_id case:concept:name case"
_TASKS += " 任务 任务id 任务编号 id"
_ROLES = {
    "task": Role(_TASKS.split()),
    "label": Role(("label", "outcome", "result", "verdict", "success", "标签", "结果")),
    "reason": Role(("reason", "comment", "note", "原因", "理由", "备注"), required=False),
    "group": Role(("group", "分组", "组"), required=False),
}
_UNLABELLED = ("", "unlabelled", "unlabeled")


class Label(NamedTuple):
    label: str
    reason: str | None = None
    group: str | None = None
    from_entry: int | None = None
    """The request from which on the rule that gave the label holds."""


def read(path: Path, options: Options, passed_over: dict[str, int]) -> dict[str, Label]:
    reading = Reading(options)
    if not path.is_file():
        raise InputError("there is no such label file", Place(str(path)))
    is_json = path.name.lower().removesuffix(".gz").endswith((".json", ".jsonl", ".ndjson"))
    labels: dict[str, Label] = {}
    for row, place in (_json_rows if is_json else _csv_rows)(path, reading):
        task, word, reason, group = (_text(row.get(name)) for name in _ROLES)
        if not task:
            raise InputError("the label names no task", place)
        if word.lower() in _UNLABELLED:
            passed_over["rows without a label"] = passed_over.get("rows without a label", 0) + 1
            continue
        if (label := label_of(word)) is None:
            raise InputError(f"`{word}` is not a label", place, "write `win` or `failure`")
        if labels.setdefault(task, Label(label, reason or None, group or None)).label != label:
            raise InputError(
                f"task `{task}` is labelled both a win and a failure", place, "keep one"
            )
    if not labels:
        raise InputError("the file holds no labels", Place(str(path)))
    return labels


def by_file_name(labels: dict[str, Label], sole_tasks: Mapping[str, str | None]) -> dict[str, str]:
    """A trace that has a file to itself can be named by that file, with or without its ending."""
    tasks: dict[str, set[str | None]] = {}
    for source, task in sole_tasks.items():
        for name in (source, Path(source.removesuffix(".gz")).stem):
            if name in labels:
                tasks.setdefault(name, set()).add(task)
    return {task: name for name, (task, *others) in tasks.items() if task and not others}


def _text(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _csv_rows(path: Path, reading: Reading) -> Iterator[tuple[dict[str, Any], Place]]:
    sheet = sheets.read(path, _ROLES, reading, short_rows=True)
    columns = [sheet.cells[name] for name in sheet.roles.values()]
    for line, *cells in zip(sheet.lines, *columns, strict=True):
        yield dict(zip(sheet.roles, cells, strict=True)), Place(str(path), line)


def _json_rows(path: Path, reading: Reading) -> Iterator[tuple[dict[str, Any], Place]]:
    for document, place in reading.documents(path):
        for item in listed(document):
            row = fit(item, dict[str, Any], place, "an object with a `task` and a `label`")
            roles = sheets.find_roles(list(row), _ROLES, place)
            yield {role: row[key] for role, key in roles.items()}, place
