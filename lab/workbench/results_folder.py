"""A replay's folder: its verdict, its attempts, and what is needed to explain or reproduce them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from lab.activity import Activity
from lab.activity.folder import MANIFEST, read_folder
from lab.errors import InputError, Place, UsageError
from lab.files import staged, writing
from lab.memory import Dataset

VERDICT = "verdict.json"
ATTEMPTS = "attempts.parquet"
FRAMES = (ATTEMPTS, "concerns.parquet", "coverage.parquet")


def sources(dataset: Dataset, baseline: Activity, candidate: Activity) -> dict[str, Any]:
    def named(activity: Activity) -> dict[str, Any]:
        return {
            "name": activity.name,
            "version": activity.manifest.version,
            "hash": activity.hash,
            "path": activity.origin,
        }

    return {
        "dataset": dataset.citation,
        "baseline": named(baseline),
        "candidate": named(candidate),
    }


def retract(folder: Path) -> None:
    """Removes an earlier verdict, which must not be taken for that of a replay that broke off."""
    if (folder / MANIFEST).is_file():
        message = "the results would become part of this activity"
        raise UsageError(message, Place(str(folder)), "give `--out` a folder of its own")
    with writing("the results", folder):
        (folder / VERDICT).unlink(missing_ok=True)


def write(
    folder: Path,
    verdict: Mapping[str, Any],
    frames: Iterable[pl.DataFrame],
    models: Iterable[Activity],
) -> None:
    """The verdict goes last, so that a folder that has one is whole."""
    retract(folder)
    with writing("the results", folder):
        folder.mkdir(parents=True, exist_ok=True)
        for model in models:
            if not (copy := _model_folder(folder, model.hash)).exists():
                model.save(copy)
        with staged(folder, (*FRAMES, VERDICT)) as staging:
            for file, frame in zip(FRAMES, frames, strict=True):
                frame.write_parquet(staging / file)
            (staging / VERDICT).write_text(
                json.dumps(verdict, indent=2, ensure_ascii=False) + "\n", encoding="utf-8"
            )


def read(folder: Path) -> tuple[Dataset, Activity, Activity]:
    """The dataset at the version that was replayed, the baseline and the candidate."""
    place = Place(str(folder / VERDICT))
    try:
        verdict = json.loads((folder / VERDICT).read_bytes())
        path, version = verdict["dataset"]["path"], verdict["dataset"]["version"]
        models = [
            (verdict[side]["hash"], verdict[side]["path"]) for side in ("baseline", "candidate")
        ]
    except OSError as error:
        raise InputError(
            f"cannot read the verdict: {error.strerror}",
            place,
            "name the `--out` folder of a replay",
        ) from None
    except (ValueError, KeyError, TypeError):
        raise InputError(
            "this is not the verdict of a replay", place, "run the replay again"
        ) from None
    baseline, candidate = (_read_model(folder, *model) for model in models)
    return Dataset.open(path, version=version), baseline, candidate


def _read_model(folder: Path, hash: str, origin: str) -> Activity:
    copy = _model_folder(folder, hash)
    model = Activity(read_folder(copy), origin)
    if model.hash != hash:
        raise InputError(
            "this copy of the model was altered after the replay",
            Place(str(copy)),
            "remove it and run the replay again",
        )
    return model


def _model_folder(folder: Path, hash: str) -> Path:
    return folder / "models" / hash[:12]
