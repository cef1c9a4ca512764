"""Reads the folders of re-runs and skill evals, and refuses those that are about something else."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import msgspec
from msgspec import Struct

from lab.activity import Activity
from lab.errors import InputError, Place
from lab.memory import Dataset
from lab.workbench.history import fingerprints

RERUN = "rerun.json"
EVAL = "eval.json"

Outcome: TypeAlias = Literal["kept", "broke", "fixed", "failing", "undecided", "error", "skipped"]

_HELP = "name the `--out` folder of a finished `lab rerun` or `lab skill eval`"


class Run(Struct, frozen=True):
    """One re-run of one recorded attempt."""

    task: str
    attempt: int
    label: str
    """The recorded attempt's: `win` or `failure`."""
    outcome: Outcome
    reason: str
    recording: str
    """The fingerprint of the recorded task."""
    exercised: tuple[str, ...]
    mocked: int
    """How many of its calls a mock answered."""


class Named(Struct, frozen=True):
    name: str
    hash: str


class RerunRecord(Struct, frozen=True, tag="rerun", tag_field="kind"):
    format: Literal["replay-lab/rerun@1"]
    activity: Named
    models: tuple[str, ...]
    start: str | int
    free_text: tuple[str, ...]
    runs: tuple[Run, ...]


class _Model(Struct, frozen=True):
    name: str


class _Suite(Struct, frozen=True):
    skill_name: str


class _Cases(Struct, frozen=True):
    total: int
    passed: int
    errors: int


class EvalRecord(Struct, frozen=True, tag="skill-eval", tag_field="kind"):
    format: Literal["replay-lab/eval@1"]
    skill: Named
    model: _Model
    evals: _Suite
    cases: _Cases
    loaded: dict[str, int]
    """For each file of the skill, the cases that passed and in which the model was shown it."""
    partial: bool
    not_graded: int


@dataclass(frozen=True, slots=True)
class Exhibit:
    source: str
    digest: str
    record: RerunRecord | EvalRecord


def sealed(document: Mapping[str, Any]) -> dict[str, Any]:
    """With a digest of its content. That shows an edit or damage; it does not stop a forger."""
    content = msgspec.json.decode(msgspec.json.encode(document))
    content.pop("seal", None)
    seal = hashlib.sha256(msgspec.json.encode(content, order="sorted")).hexdigest()
    return {**content, "seal": seal}


def drawn(attempts: Iterable[tuple[str, int]]) -> list[tuple[str, int]]:
    """In the one order in which samples are drawn, which nobody chooses."""
    return sorted(attempts, key=lambda each: (hashlib.sha256(each[0].encode()).digest(), each[1]))


def read_evidence(folders: Iterable[Path], dataset: Dataset, candidate: Activity) -> list[Exhibit]:
    exhibits = list({each.digest: each for folder in folders for each in _held(folder)}.values())
    for exhibit in exhibits:
        place = Place(exhibit.source)
        if isinstance(exhibit.record, RerunRecord):
            _check_rerun(exhibit.record, dataset, candidate, place)
        else:
            _check_eval(exhibit.record, candidate, place)
    return exhibits


def _held(folder: Path) -> Iterator[Exhibit]:
    if not (files := [folder / name for name in (RERUN, EVAL) if (folder / name).exists()]):
        is_comparison = any(folder.glob(f"*/*/{EVAL}"))
        help = "of a comparison, name the candidate's folder in `arms`" if is_comparison else _HELP
        raise InputError("there is no finished re-run or eval here", Place(str(folder)), help)
    for file in files:
        yield Exhibit(str(folder), *_read(file))


def _read(file: Path) -> tuple[str, RerunRecord | EvalRecord]:
    place = Place(str(file))
    try:
        document = msgspec.json.decode(file.read_text("utf-8-sig"))
        record = msgspec.convert(document, RerunRecord | EvalRecord)
    except OSError as error:
        raise InputError(f"cannot read the evidence: {error.strerror}", place, _HELP) from None
    except (ValueError, RecursionError) as error:
        message = f"this is not the result of a re-run or an eval: {error}"
        raise InputError(message, place, _HELP) from None
    if (seal := sealed(document)["seal"]) != document.get("seal"):
        help = "run it again; to overrule a result, accept its id in the gate file"
        raise InputError("this result was edited after it was written", place, help)
    return seal, record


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
