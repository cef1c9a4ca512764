"""Distillation in batch: its results are saved, and then tracked."""

from __future__ import annotations

from pathlib import Path

from lab.activity import Activity
from lab.api.arguments import open_dataset
from lab.api.library import open_activity
from lab.distill import distiller, folder
from lab.distill.proposer import Proposer
from lab.distill.result import Distillation
from lab.errors import InputError, Place, UsageError
from lab.files import FilePath, keep_outside
from lab.llm import Door
from lab.memory import Dataset

_LONGEST_POLICY = 200_000
_DEFAULTS = distiller.Settings()


def distill(
    tasks: Dataset | FilePath,
    activity: Activity | FilePath,
    *,
    out: FilePath | None = None,
    hold_out: float = _DEFAULTS.hold_out,
    support: int = _DEFAULTS.support,
    lossless: bool = False,
    seed: int = 0,
    model: str | None = None,
    policy: FilePath | None = None,
    rounds: int = 3,
    door: Door | None = None,
    track: bool = True,
    force: bool = False,
) -> Distillation:
    """Draws lessons and proposals from recorded tasks, and a candidate with those it recommends.

    Without `out`, nothing is written. With it, the lessons and the candidate are also tracked,
    unless `track` is false. An LLM takes part only if `model` names one; `policy` is a file for it.
    """
    settings = distiller.Settings(hold_out, support, lossless, seed)
    baseline = open_activity(activity)
    dataset = open_dataset(tasks)
    keep_outside([baseline.folder], out)
    if out is not None:
        folder.check_vacant(Path(out), baseline, force=force)
    proposer = _proposer(model, policy, rounds, (door or Door()).caching_in(out))
    result = distiller.distill(dataset, baseline, settings, proposer)
    if out is not None:
        folder.write(result, Path(out))
        if track:
            from lab.api.proposals import track_distillation

            track_distillation(result, Path(out))
    return result


def _proposer(
    model: str | None, policy: FilePath | None, rounds: int, door: Door
) -> Proposer | None:
    if model is None:
        if policy is not None or door.api_base:
            given = "a policy is given" if policy is not None else "a server is named"
            raise UsageError(f"{given}, but no model", help="add `--model PROVIDER/MODEL`")
        return None
    text = "" if policy is None else _policy_text(Path(policy))
    return Proposer(door.client(model), text, rounds)


def _policy_text(path: Path) -> str:
    place = Place(str(path))
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LONGEST_POLICY + 1)
    except OSError as error:
        raise InputError(f"cannot read the policy: {error.strerror}", place) from None
    except UnicodeDecodeError:
        raise InputError("the policy is not UTF-8 text", place, "save it as UTF-8") from None
    if len(text) > _LONGEST_POLICY:
        raise InputError(f"a policy holds at most {_LONGEST_POLICY:,} characters", place)
    return text
