"""A distillation's folder: the candidate, its gate file, the proposals and the lessons."""

from __future__ import annotations

import json
from pathlib import Path

import tomlkit
from pydantic_core import to_jsonable_python

from lab.activity import Activity
from lab.distill.result import Distillation
from lab.errors import LabError, Place, UsageError
from lab.files import fill, staged, writing
from lab.workbench import GatePolicy
from lab.workbench.results_folder import sources

CANDIDATE, GATE, PROPOSALS = "candidate", "gate.toml", "proposals.json"


def check_vacant(folder: Path, baseline: Activity, *, force: bool) -> None:
    """Refuses, before the work is done, a folder in which someone's own work would be lost."""
    if folder.is_file():
        raise UsageError("the results need a folder, and this is a file", Place(str(folder)))
    if (folder / GATE).exists():
        GatePolicy.load(folder / GATE)
    candidate = folder / CANDIDATE
    if candidate.resolve() == Path(baseline.origin).resolve():
        message = "the candidate would overwrite its own baseline"
        raise UsageError(message, Place(str(candidate)), "give `--out` another folder")
    if candidate.exists() and not (force or _is_as_written(folder)):
        help = "name a new folder, or replace it with `--force` (`force=True`)"
        message = "this is not a candidate as distillation left it, and would be lost"
        raise UsageError(message, Place(str(candidate)), help)


def write(result: Distillation, folder: Path) -> None:
    """`proposals.json` goes last, so that a folder that has one is whole."""
    index = {
        **sources(result.dataset, result.baseline, result.candidate),
        "fitted": result.fitted,
        "held_out": result.held_out,
        "notes": result.notes,
        "proposals": result.proposals,
    }
    with writing("the results", folder):
        texts = {
            **{f"increments/{each.id}.json": _json(each.increments) for each in result.proposals},
            "lessons.json": _json(result.lessons),
            GATE: _gate_file(folder / GATE, result.policy),
            PROPOSALS: _json(index),
        }
        (folder / "increments").mkdir(parents=True, exist_ok=True)
        with staged(folder, texts) as staging:
            fill(staging, {name: text.encode() for name, text in texts.items()})
            result.candidate.save(folder / CANDIDATE, force=True)
            for stale in [folder / PROPOSALS, *folder.glob("increments/I-*.json")]:
                stale.unlink(missing_ok=True)


def _is_as_written(folder: Path) -> bool:
    try:
        written = json.loads((folder / PROPOSALS).read_bytes())["candidate"]["hash"]
        return bool(Activity.load(folder / CANDIDATE).hash == written)
    except (OSError, ValueError, KeyError, TypeError, LabError):
        return False


def _gate_file(path: Path, policy: GatePolicy) -> str:
    """Thresholds and acceptances that a person has added stay."""
    document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
    tasks = tomlkit.array()
    tasks.extend(policy.must_catch)
    document["must_catch"] = tasks.multiline(bool(tasks))
    return tomlkit.dumps(document)


def _json(value: object) -> str:
    return json.dumps(to_jsonable_python(value), indent=2, ensure_ascii=False) + "\n"
