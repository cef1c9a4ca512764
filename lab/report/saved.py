"""Reads a saved replay back, so that a report shows the very result that the verdict came from."""

from __future__ import annotations

import json
from pathlib import Path

import msgspec
import polars as pl

from lab.errors import InputError, Place
from lab.workbench import GatePolicy, Replay, results_folder
from lab.workbench.gate import Reason, Setback, SortedDifference, decide
from lab.workbench.weighing import Weighed


def reopen(folder: Path) -> Replay:
    dataset, baseline, candidate = results_folder.read(folder)
    try:
        verdict = json.loads((folder / results_folder.VERDICT).read_bytes())
        attempts, concerns, coverage = (
            pl.read_parquet((folder / name).read_bytes()) for name in results_folder.FRAMES
        )
        reasons = msgspec.convert(verdict["reason_details"], tuple[Reason, ...])
        if selection := verdict["dataset"]["selection"]:
            dataset = dataset.restrict(attempts["task"].unique(), selection)
        accept = verdict["accepted"] + verdict["lapsed_details"]
        return Replay(
            gate=decide(reasons),
            reasons=reasons,
            attempts=attempts,
            concerns=concerns,
            differences=msgspec.convert(verdict["differences"], tuple[SortedDifference, ...]),
            coverage=coverage,
            dataset=dataset,
            baseline=baseline,
            candidate=candidate,
            policy=GatePolicy(**verdict["policy"], accept=accept),
            evidence=msgspec.convert(verdict["evidence"], tuple[Weighed, ...]),
            setbacks=msgspec.convert(verdict["setbacks"], tuple[Setback, ...]),
        )
    except (OSError, KeyError, ValueError, msgspec.ValidationError, pl.exceptions.PolarsError):
        message = "these results are incomplete or damaged"
        raise InputError(message, Place(str(folder)), "run the replay again") from None
