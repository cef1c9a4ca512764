"""The attempts whose verdict the candidate changes, the rules behind them, and the waivers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl

from lab.report import timelines
from lab.report.view import View, render
from lab.workbench import Replay
from lab.workbench.results_folder import ATTEMPTS, VERDICT

_CAUSES = 20
_RULES = 50
_WAIVERS = 500
_FLIPS = ("lost", "reopened", "loosened", "unknown", "caught", "regained")
_CHANGE = pl.col("change")


class Listed(NamedTuple):
    """Some attempts of one kind, and how many there are in all."""

    heading: str
    total: int
    causes: list[list[dict[str, Any]]]
    """The attempts that are shown, by their reason."""
    examples: Sequence[View] = ()


def flips(result: Replay, *, limit: int = 50) -> View:
    """The attempts that fare otherwise under the candidate: up to `limit` of each kind."""
    kinds = [
        _listed(result, change.capitalize(), _attempts(result, _CHANGE.eq(change)), limit)
        for change in _FLIPS
    ]
    return _section("Flips", "No attempt fares otherwise under the candidate.", kinds)


def lost(result: Replay, *, limit: int = 100, examples: int = 3) -> View:
    """Lost wins and reopened failures, less those waived. Some are drawn as timelines."""
    kinds = [
        _listed(result, "Lost in replay", _concerns(result, "lost"), limit, examples),
        _listed(result, "Lost in a re-run", _setbacks(result, "lost"), limit),
        _listed(result, "Reopened failures", _concerns(result, "reopened"), limit, examples),
    ]
    nothing = "No win is lost and no failure is reopened" + _unless_waived(result)
    return _section("Lost wins", nothing, kinds)


def unknowns(result: Replay, *, limit: int = 100, examples: int = 1) -> View:
    """What history cannot show, less what is waived."""
    unblocked = result.concerns.filter(kind="unblocked").select("task", "attempt")
    failures = _attempts(result, (_CHANGE == "unknown") & (pl.col("label") == "failure"))
    kinds = [
        _listed(result, heading, _concerns(result, kind), limit, examples)
        for kind, heading in (
            ("unknown", "Wins that history cannot judge"),
            ("loosened", "Refused then, allowed now"),
            ("unblocked", "Failures no longer surely blocked"),
        )
    ]
    kinds += [
        _listed(result, "Wins that a re-run left undecided", _setbacks(result, "undecided"), limit),
        _listed(
            result,
            "Failures that history cannot judge, which do not hold the gate",
            failures.join(unblocked, on=["task", "attempt"], how="anti", maintain_order="left"),
            limit,
        ),
    ]
    return _section("Unknowns", "History can judge every attempt" + _unless_waived(result), kinds)


def caught(result: Replay, *, limit: int = 50, examples: int = 2) -> View:
    """The failures that the candidate blocks and the baseline did not, by rule and by task."""
    listed = _listed(result, "Caught", _attempts(result, _CHANGE == "caught"), limit, examples)
    nothing = "The candidate catches no failure that the baseline lets through."
    return _section("Caught failures", nothing, [listed], lead=_scores(result, ""))


def rules(result: Replay) -> View:
    """The failures that each rule caught, against the wins that it lost."""
    return _scores(result, "What each rule caught and lost")


def waivers(result: Replay) -> View:
    """What named people accepted in the gate file, and the acceptances that have lapsed."""
    subjects = dict(_subjects(result))
    # Lapsed ones first: they are the ones that need attention.
    accepted = sorted(result.policy.accept, key=lambda acceptance: acceptance.id in subjects)
    rows = [(acceptance, subjects.get(acceptance.id)) for acceptance in accepted[:_WAIVERS]]
    return render("waivers.html", "Waivers", rows=rows, total=len(accepted))


def _subjects(result: Replay) -> Iterator[tuple[str, str]]:
    for row in result.concerns.filter("accepted").iter_rows(named=True):
        yield row["id"], f"{row['kind']}, task `{row['task']}`: {row['reason']}"
    for each in result.setbacks:
        yield each.id, f"{each.kind} in a re-run, task `{each.task}`: {each.reason}"
    for difference in result.differences:
        yield difference.id, difference.text


def _unless_waived(result: Replay) -> str:
    is_waived = result.concerns["accepted"].any() or any(s.accepted for s in result.setbacks)
    return ", other than any under Waivers." if is_waived else "."


def _scores(result: Replay, title: str) -> View:
    scores = result.by_rule
    # The rules that do harm are never the ones left out.
    shown = scores.sort(pl.col("lost") == 0, maintain_order=True).head(_RULES)
    most = max((max(row[1:]) for row in shown.rows()), default=1)
    return render("rules.html", title, rows=shown.rows(), total=scores.height, most=most)


def _section(title: str, nothing: str, kinds: list[Listed], lead: View | None = None) -> View:
    shown = [kind for kind in kinds if kind.total]
    has_ids = any(rows[0]["id"] for kind in shown for rows in kind.causes)
    return render("findings.html", title, nothing=nothing, kinds=shown, lead=lead, has_ids=has_ids)


def _attempts(result: Replay, chosen: pl.Expr) -> pl.DataFrame:
    return result.attempts.filter(chosen).select(
        "task",
        "attempt",
        "step",
        "entry",
        "reason",
        id="finding",
        kind="change",
        file=pl.lit(ATTEMPTS),
    )


def _concerns(result: Replay, kind: str) -> pl.DataFrame:
    standing = result.concerns.filter(kind=kind, accepted=False)
    return standing.with_columns(file=pl.lit("concerns.parquet"))


def _setbacks(result: Replay, kind: str) -> pl.DataFrame:
    standing = [s for s in result.setbacks if s.kind == kind and not s.accepted]
    return pl.DataFrame(
        [(s.id, s.task, s.attempt, s.kind, s.reason, None, None, VERDICT) for s in standing],
        schema=["id", "task", "attempt", "kind", "reason", "step", "entry", "file"],
        orient="row",
    )


def _listed(
    result: Replay, heading: str, found: pl.DataFrame, limit: int, examples: int = 0
) -> Listed:
    """Takes from each cause in turn, so that a common one does not crowd out a rare one."""
    if found.is_empty():
        return Listed(heading, 0, [])
    cause = ("step", "reason")
    ranked = found.with_columns(alike=pl.len().over(cause)).sort(
        "alike", *cause, descending=[True, False, False], maintain_order=True
    )
    common = ranked.filter(pl.struct(cause).rle_id() < _CAUSES)
    chosen = common.sort(pl.int_range(pl.len()).over(cause), maintain_order=True).head(limit)
    causes = [part.to_dicts() for part in chosen.partition_by(cause, maintain_order=True)]
    tasks = list(dict.fromkeys(rows[0]["task"] for rows in causes))[:examples]
    drawn = [timelines.timeline(result.explain(task), around=1) for task in tasks]
    return Listed(heading, found.height, causes, drawn)
