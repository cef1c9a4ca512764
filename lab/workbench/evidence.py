"""Reads the folders of re-runs and skill evals, and refuses those that are about something else."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from lab.activity import Activity
from lab.errors import InputError, Place
from lab.memory import Dataset
from lab.workbench.history import fingerprints
from lab.workbench.results_folder import VERDICT

RERUN = "rerun.json"

Outcome: TypeAlias = Literal["kept", "broke", "fixed", "failing", "undecided", "error", "skipped"]


class Run(Struct, frozen=True):
    """One re-run of one recorded attempt."""

    task: str
    attempt: int
    label: Literal["win", "failure"]
    outcome: Outcome
    reason: str
    recording: str
    """The fingerprint of the recorded task."""
    exercised: tuple[str, ...]


class _Named(Struct, frozen=True):
    name: str
    hash: str


class RerunRecord(Struct, frozen=True, tag="rerun", tag_field="kind"):
    activity: _Named
    models: tuple[str, ...]
    start: str | int
    free_text: tuple[str, ...]
    runs: tuple[Run, ...]


class _Cases(Struct, frozen=True):
    total: int
    passed: int
    failed: int
    errors: int


class EvalRecord(Struct, frozen=True, tag="skill-eval", tag_field="kind"):
    gate: Literal["pass", "fail", "inconclusive"]
    skill: _Named
    model: str
    cases: _Cases
    loaded: tuple[str, ...]
    partial: bool = False


@dataclass(frozen=True, slots=True)
class Exhibit:
    source: str
    digest: str
    record: RerunRecord | EvalRecord


def read_evidence(folders: Iterable[Path], dataset: Dataset, candidate: Activity) -> list[Exhibit]:
    exhibits = list({each.digest: each for each in map(_read, folders)}.values())
    for exhibit in exhibits:
        place = Place(exhibit.source)
        if isinstance(exhibit.record, RerunRecord):
            _check_rerun(exhibit.record, dataset, candidate, place)
        else:
            _check_eval(exhibit.record, candidate, place)
    return exhibits


def _read(folder: Path) -> Exhibit:
    help = "name the `--out` folder of a finished `lab rerun` or `lab skill eval`"
    file = folder / (RERUN if (folder / RERUN).exists() else VERDICT)
    try:
        data = file.read_bytes()
        record = msgspec.json.decode(data, type=RerunRecord | EvalRecord)
    except OSError as error:
        message = f"cannot read the evidence: {error.strerror}"
        raise InputError(message, Place(str(folder)), help) from None
    except msgspec.DecodeError as error:
        message = f"this is not the result of a re-run or an eval: {error}"
        raise InputError(message, Place(str(file)), help) from None
    return Exhibit(str(folder), hashlib.sha256(data).hexdigest(), record)


def _check_rerun(record: RerunRecord, dataset: Dataset, candidate: Activity, place: Place) -> None:
    if record.activity.hash != candidate.hash:
        raise InputError(
            f"this re-run is of the version {record.activity.hash[:12]}, "
            f"and the candidate is {candidate.hash[:12]}",
            place,
            "re-run the candidate as it is now",
        )
    whole = Dataset.open(dataset.path, version=dataset.version) if dataset.selection else dataset
    held = fingerprints(whole, {run.task for run in record.runs})
    for run in record.runs:
        if held.get(run.task) != run.recording:
            how = "holds another recording of" if run.task in held else "lacks"
            raise InputError(
                f"this re-run is of other tasks: {dataset.path} {how} `{run.task}`",
                place,
                "re-run the dataset that the gate replays",
            )


def _check_eval(record: EvalRecord, candidate: Activity, place: Place) -> None:
    name, skill = record.skill.name, candidate.skills.get(record.skill.name)
    if skill is None or skill.hash != record.skill.hash:
        has = f"has {skill.hash[:12]}" if skill else "has no such skill"
        raise InputError(
            f"this eval is of `{name}` {record.skill.hash[:12]}, and the candidate {has}",
            place,
            "evaluate the skill as it is in the candidate",
        )
