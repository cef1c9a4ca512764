"""Turns a label file, or rules for wins and failures, into signals."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import polars as pl

from lab.errors import InputError, Place, UsageError
from lab.files import FilePath
from lab.importers import labels
from lab.importers.labels import Label
from lab.importers.reading import Options
from lab.memory import jsontext
from lab.memory.columns import complete
from lab.memory.intake import CONTENT_HASH

_IS_START = pl.col("type") == "start"
_INHERITED = ("task", "trace", "file", "access", "retain_until", "learnable")


class Labeller(ABC):
    """Labels frames of whole tasks, and keeps count of what it could not label."""

    def __init__(self) -> None:
        self.passed_over: Counter[str] = Counter()
        self.unknown: list[str] = []
        self.undecided = 0
        self.doubt: str | None = None

    def signals(
        self, frames: Iterable[pl.DataFrame], sole_tasks: Mapping[str, str | None]
    ) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Each frame, with the signals for its tasks."""
        self._begin(sole_tasks)
        for frame in frames:
            yield frame, _signals(frame, self._labels(frame))
        self._finish()

    def _begin(self, sole_tasks: Mapping[str, str | None]) -> None:
        return None

    @abstractmethod
    def _labels(self, frame: pl.DataFrame) -> dict[int, Label]:
        """By the row of the task's `start`."""

    def _finish(self) -> None:
        return None


class _FromFile(Labeller):
    def __init__(self, path: Path, options: Options) -> None:
        super().__init__()
        self._path = path
        self._given = labels.read(path, options, self.passed_over)
        self._aliases: dict[str, str] = {}
        self._used: set[str] = set()

    def _begin(self, sole_tasks: Mapping[str, str | None]) -> None:
        self._aliases = labels.by_file_name(self._given, sole_tasks)

    def _labels(self, frame: pl.DataFrame) -> dict[int, Label]:
        starts = frame.select("task", "type").with_row_index().filter(_IS_START)
        if starts["task"].n_unique() < starts.height:
            self._refuse_namesakes(frame)
        found = {}
        for row, task, _ in starts.iter_rows():
            name = task if task in self._given else self._aliases.get(task)
            if name is not None:
                found[row] = self._given[name]
                self._used.add(name)
        return found

    def _finish(self) -> None:
        self.unknown = [task for task in self._given if task not in self._used]

    def _refuse_namesakes(self, frame: pl.DataFrame) -> None:
        named = frame.filter(pl.col("task").is_in(self._given) & pl.col("seq").is_not_null())
        tasks = (
            named.group_by("task", "trace").agg(CONTENT_HASH).unique(["task", "content"])["task"]
        )
        for task in tasks.filter(tasks.is_duplicated()).head(1):
            raise InputError(
                f"different traces have the id `{task}`, so its label could mean either",
                Place(str(self._path)),
                "import each file with its own labels",
            )


class _FromRules(Labeller):
    def __init__(self, win: str | None, failure: str | None) -> None:
        from lab.api.task_rules import TaskRule  # the engine is slow to import

        super().__init__()
        texts = {"failure": failure, "win": win}
        self._rules = {
            label: TaskRule(text, f"the {label} rule")
            for label, text in texts.items()
            if text is not None
        }

    def _labels(self, frame: pl.DataFrame) -> dict[int, Label]:
        from lab.api.task_rules import recorded

        for rule in self._rules.values():
            rule.note_names(frame)
        found = {}
        for task in recorded(frame):
            if not task.ended:
                self.passed_over["tasks still running, which no rule labels"] += 1
                continue
            view = task.view()
            # The failure rule comes first: while it may hold, the task is no win.
            for label, rule in self._rules.items():
                if holds := rule.holds(view):
                    found[task.row] = Label(label, rule.text, None, rule.holds_from(task))
                if holds is not False:
                    break
        return found

    def _finish(self) -> None:
        for rule in self._rules.values():
            rule.check_names()
            self.undecided += rule.undecided
            self.doubt = self.doubt or rule.doubt


def labeller(
    file: FilePath | None, win: str | None, failure: str | None, options: Options
) -> Labeller | None:
    has_rules = win is not None or failure is not None
    if file is not None and has_rules:
        help = "give the file first, and add the rules with `lab label`"
        raise UsageError("labels come from a file or from rules, not from both", help=help)
    if file is not None:
        return _FromFile(Path(file), options)
    return _FromRules(win, failure) if has_rules else None


def _signals(frame: pl.DataFrame, found: dict[int, Label]) -> pl.DataFrame:
    def detail(label: Label) -> str:
        given = {"reason": label.reason, "from_entry": label.from_entry}
        return jsontext.encode({name: value for name, value in given.items() if value is not None})

    details = {label: detail(label) for label in set(found.values())}
    starts = frame.select(name for name in _INHERITED if name in frame.columns)
    signals = starts[pl.Series(list(found), dtype=pl.UInt32)].with_columns(
        status=pl.Series([label.label for label in found.values()], dtype=pl.String),
        detail=pl.Series([details[label] for label in found.values()], dtype=pl.String),
        group=pl.Series([label.group for label in found.values()], dtype=pl.String),
        type=pl.lit("signal"),
    )
    return complete(signals)
