"""Runs a plan, and keeps the tasks that it makes apart from history."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import msgspec

from lab.errors import Place, UsageError
from lab.evals.rerun import choosing
from lab.evals.rerun.choosing import Plan
from lab.evals.rerun.players import Player, seated
from lab.evals.rerun.result import Rerun, Trial
from lab.evals.rerun.staging import Part, Stage
from lab.llm import run_all
from lab.memory import Dataset, Row
from lab.progress import Progress
from lab.workbench.evidence import Outcome
from lab.workbench.history import COUNTERFACTUAL, fingerprints

_OUTCOMES: dict[tuple[str, str], Outcome] = {
    ("win", "right"): "kept",
    ("win", "wrong"): "broke",
    ("failure", "right"): "fixed",
    ("failure", "wrong"): "failing",
}


def run(
    plan: Plan,
    players: Mapping[str, Player],
    out: Path,
    *,
    reviewer: Player = None,
    concurrency: int = 8,
    progress: Progress | None = None,
) -> Rerun:
    chosen, made = choosing.choose(plan), _own_dataset(out / COUNTERFACTUAL)
    seats = [(name, repeat) for name in players for repeat in range(plan.repeats)]
    total = chosen.height * len(seats)
    trials: list[Trial] = []

    def rows() -> Iterator[Row]:
        for batch in choosing.parts(plan, chosen):
            prints = fingerprints(plan.dataset, {part.recording.task for part in batch})
            finished = run_all(
                partial(_trial, players, reviewer, prints),
                [(part, *seat) for part in batch for seat in seats],
                concurrency=concurrency,
                progress=progress and (lambda done, _: progress(len(trials) + done, total)),
            )
            trials.extend(trial for trial, _ in finished)
            yield from (row for _, own in finished for row in own)

    made.append(rows())
    return Rerun(plan, tuple(players), tuple(trials), made, out)


def _trial(
    players: Mapping[str, Player],
    reviewer: Player,
    prints: Mapping[str, str],
    job: tuple[Part, str, int],
) -> tuple[Trial, Sequence[Row]]:
    part, model, repeat = job
    recording, attempt = part.recording, part.attempt
    tested, completions = seated(players[model], repeat)
    criteria = recording.reading.activity.manifest.criteria.values()
    roles = {each.reviewer for each in criteria if each.reviewer and reviewer}
    stage = Stage(part, tested, {role: seated(reviewer, repeat)[0] for role in roles})
    verdict, reason = stage.run(recording.task)
    if verdict == "wrong" and any(each.cut_off for each in completions):
        verdict, reason = "undecided", f"{reason}; but a reply was cut off by a limit on its length"
    is_stored = verdict not in ("skipped", "error")
    rows = _renamed(stage.rows, attempt.number, model, repeat) if is_stored else ()
    costs = [each.cost for each in completions]
    trial = Trial(
        task=recording.task,
        attempt=attempt.number,
        label=attempt.label,
        outcome=_OUTCOMES.get((attempt.label, verdict), verdict),  # type: ignore[arg-type]
        reason=reason,
        recording=prints[recording.task],
        exercised=tuple(sorted(stage.exercised)),
        mocked=stage.answers.mocked,
        group=recording.group,
        model=model,
        repeat=repeat + 1,
        fork=stage.fork,
        counterfactual=rows[0].task if rows else None,
        calls=len(completions),
        cached=sum(each.cached for each in completions),
        tokens=sum(each.tokens for each in completions) or stage.seat.tokens or None,
        cost=sum(each or 0 for each in costs) if costs and None not in costs else None,
        seconds=sum(each.seconds for each in completions) if completions else None,
    )
    return trial, rows


def _renamed(rows: Sequence[Row], *run: object) -> list[Row]:
    """The id follows from the content: the same re-run adds nothing, another overwrites nothing."""
    if not rows:
        return []
    content = msgspec.json.encode([run, rows], enc_hook=lambda part: part.model_dump(mode="json"))
    old = rows[0].task
    new = f"{old}~{hashlib.sha256(content).hexdigest()[:10]}"
    return [row._replace(task=new, id=row.id.replace(old, new, 1)) for row in rows]


def _own_dataset(path: Path) -> Dataset:
    dataset = Dataset.writer(path)
    if dataset.version >= 0 and dataset.attempts()["source"].ne_missing(COUNTERFACTUAL).any():
        message = "this dataset holds recorded tasks, and counterfactual ones must not join them"
        raise UsageError(message, Place(str(path)), "give `--out` a folder of its own")
    return dataset
