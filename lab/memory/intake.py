"""Sets incoming entries against the stored ones: what is new, what is known, what contradicts."""

from __future__ import annotations

import hashlib
from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from lab.errors import DatasetError
from lab.memory import checks, jsontext
from lab.memory.columns import INCOMING, IS_STEP, complete, refusal
from lab.memory.table import Snapshot

# Where an entry came from and how it is marked do not make it another entry.
_CONTENT = ["seq", "time", "type", "name", "status", "detail", "ref", "group", "side"]
_CONTENT += ["activity", "version", "llm", "position", "skills"]
CONTENT_HASH = pl.struct(_CONTENT).hash().bitwise_xor().alias("content")
"""Of a group of entries. It tells traces apart within one run, and is never stored."""
_SIGNAL = ["task", "status", "detail", "ref", "group"]
_TASK, _SEQ, _TYPE = pl.col("task"), pl.col("seq"), pl.col("type")


@dataclass(slots=True)
class Appended:
    """What an append did."""

    tasks: int = 0
    """New tasks."""
    entries: int = 0
    steps: int = 0
    signals: Counter[str] = field(default_factory=Counter)
    """New signals, by label."""
    masked: int = 0
    """New entries in which something was masked or given a pseudonym."""
    known_tasks: int = 0
    """Tasks that were there already, or came twice."""
    renamed: dict[str, str] = field(default_factory=dict)
    """For each new trace whose id was taken by other content: its new id, and the id it had."""


class Intake:
    """Admits groups of whole tasks to one version of a table."""

    def __init__(self, base: Snapshot, tasks: pl.Series) -> None:
        self.outcome = Appended()
        self._base = base
        self._located = base.locate(tasks)

    def stored(self, frame: pl.DataFrame) -> pl.DataFrame:
        """What the table holds of the frame's tasks."""
        return self._base.read(self._located.join(frame, on="task", how="semi"))

    def admit(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The new entries, checked, with each task's together and in order."""
        starts = (frame["type"] == "start").sum()
        stored = self.stored(frame)
        frame = _spelt_as(stored, frame) if stored.height else frame
        renamed: dict[str, str] = {}
        if frame["trace"].null_count() < frame.height:
            frame, renamed = _part_namesakes(frame, stored)
        if renamed:
            stored = stored.vstack(self._base.read(self._base.locate(pl.Series(list(renamed)))))
        stored = complete(stored) if stored.height else frame.clear()
        late = frame.filter(_SEQ.is_null())
        new = _unseen(_in_order(frame.filter(_SEQ.is_not_null())), stored)
        if late.height:
            new = _in_order(new.vstack(_numbered(late, stored.vstack(new))))
        earlier = stored.join(new, on="task", how="semi")
        checks.check_details(new)
        checks.check_tasks(_in_order(earlier.vstack(new)) if earlier.height else new)
        self._count(new, int(starts), renamed)
        given = pl.col("id").fill_null("") != ""
        if new.select(given.all()).item():
            return new
        return new.with_columns(
            id=pl.when(given).then("id").otherwise(_TASK + ":" + _SEQ.cast(str))
        )

    def _count(self, new: pl.DataFrame, starts: int, renamed: dict[str, str]) -> None:
        outcome = self.outcome
        started = new["task"].filter(new["type"] == "start")
        outcome.tasks += len(started)
        outcome.entries += new.height
        outcome.steps += new.select(IS_STEP.sum()).item()
        outcome.signals.update(new["status"].filter(new["type"] == "signal").to_list())
        outcome.masked += int(new["masked"].sum())
        if renamed:
            outcome.renamed |= {task: renamed[task] for task in started if task in renamed}
        outcome.known_tasks += starts - len(started)


def made_readable(frame: pl.DataFrame) -> pl.DataFrame:
    """Fit for a task view to read before it is admitted. A trace comes in order by itself."""
    checks.check_details(frame)
    if not frame["trace"].has_nulls():
        return frame
    frame = _unseen(_in_order(frame), frame.clear())
    # What continues a stored task goes first, where no `start` takes it for its own.
    return frame.sort((_TYPE == "start").any().over("task"), maintain_order=True)


def _in_order(frame: pl.DataFrame) -> pl.DataFrame:
    run = _TASK.rle_id()
    ordered = (run.max() + 1 == _TASK.n_unique()) & ((run.diff() == 1) | (_SEQ.diff() >= 0)).all()
    if frame.is_empty() or frame.select(ordered).item():
        return frame
    first_seen = pl.col("_at").min().over("task")
    return frame.with_row_index("_at").sort(first_seen, "seq", maintain_order=True).drop("_at")


def _spelt_as(stored: pl.DataFrame, frame: pl.DataFrame) -> pl.DataFrame:
    """A detail whose keys were only put in another order takes the stored text."""
    ours, theirs = pl.col("detail"), pl.col("detail_right")
    pairs = frame.select("task", "seq", "detail").with_row_index()
    pairs = pairs.join(stored.select("task", "seq", "detail"), on=["task", "seq"])
    pairs = pairs.filter(ours != theirs, ours.str.len_bytes() == theirs.str.len_bytes())
    respelt = {at: old for at, _, _, new, old in pairs.iter_rows() if jsontext.same(new, old)}
    if not respelt:
        return frame
    return frame.with_columns(
        frame["detail"].clone().scatter(list(respelt), list(respelt.values()))
    )


def _unseen(frame: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    repeats = ((_TASK.shift() == _TASK) & (_SEQ.shift() == _SEQ)).fill_null(False)
    if frame.select(repeats.any()).item():
        differs = pl.any_horizontal(pl.col(c).ne_missing(pl.col(c).shift()) for c in _CONTENT)
        for row in frame.filter(repeats & differs).head(1).iter_rows(named=True):
            raise refusal(row, "two different entries have this task and `seq`")
        frame = frame.filter(~repeats)
    if stored.is_empty():
        return frame
    on = ["task", *_CONTENT]
    frame = frame.join(stored, on=on, how="anti", nulls_equal=True, maintain_order="left")
    last = stored.group_by("task").agg(last=_SEQ.max())
    rewriting = frame.join(last, on="task", maintain_order="left").filter(pl.col("last") >= _SEQ)
    for row in rewriting.head(1).iter_rows(named=True):
        raise DatasetError(
            "the dataset already holds this part of the task, with other content",
            refusal(row, "").place,
            "recorded entries never change: give the task another id, or use another dataset",
        )
    return frame


def _numbered(late: pl.DataFrame, earlier: pl.DataFrame) -> pl.DataFrame:
    """Signals that came without a `seq` go to the end of their task, unless they are there.

    The latest signal decides. So a person can repeat one that has been overruled, but importing
    a trace again never brings its old label back.
    """
    signals = earlier.filter(_TYPE == "signal")
    if late["trace"].has_nulls():
        signals = signals.filter(_SEQ.eq(_SEQ.max().over("task")))
    late = late.unique(_SIGNAL, keep="first", maintain_order=True)
    late = late.join(signals, on=_SIGNAL, how="anti", nulls_equal=True, maintain_order="left")
    last = earlier.group_by("task").agg(last=_SEQ.max())
    late = late.join(last, on="task", how="left", maintain_order="left")
    for row in late.filter(pl.col("last").is_null()).head(1).iter_rows(named=True):
        raise refusal(row, "a signal is for a task that the dataset does not hold")
    for row in late.filter(pl.col("ref") > pl.col("last")).head(1).iter_rows(named=True):
        raise refusal(row, "`ref` points to no entry of the task")
    seq = pl.col("last") + _TASK.cum_count().over("task")
    return late.with_columns(seq=seq.cast(pl.Int32)).select(INCOMING.names())


def _part_namesakes(
    frame: pl.DataFrame, stored: pl.DataFrame
) -> tuple[pl.DataFrame, dict[str, str]]:
    """A foreign trace whose id is taken by other content gets an id made from its own content."""
    if stored.is_empty() and frame["trace"].n_unique() == frame["task"].n_unique():
        return frame, {}
    recorded = _TYPE != "signal"
    traces = frame.filter(recorded).group_by("task", "trace", maintain_order=True).agg(CONTENT_HASH)
    holders = pl.concat(
        [stored.filter(recorded).group_by("task").agg(CONTENT_HASH), traces.drop("trace")]
    ).unique("task", keep="first")
    namesakes = traces.join(holders, on=["task", "content"], how="anti")
    if namesakes.is_empty():
        return frame, {}
    words = [pl.col("time").dt.epoch("us"), "type", "name", "status", "detail", "group", "llm"]
    texts = (
        frame.filter(recorded)
        .join(namesakes, on="trace", how="semi", maintain_order="left")
        .with_columns(text=pl.concat_str(words, separator="\t", ignore_nulls=True))
        .group_by("task", "trace")
        .agg(pl.col("text").str.join("\n"))
    )
    names = {
        trace: (f"{task}~{hashlib.sha256(text.encode()).hexdigest()[:10]}", task)
        for task, trace, text in texts.iter_rows()
    }
    new_ids = {trace: new for trace, (new, _) in names.items()}
    renamed = pl.col("trace").replace_strict(new_ids, default=_TASK, return_dtype=pl.String)
    return frame.with_columns(task=renamed), dict(names.values())
