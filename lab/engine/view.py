"""The task view: what a guard can see of a task."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, TypeAlias

from lab import feel
from lab.activity.logic import ITEM_FIELDS
from lab.engine.ledger import Drafted
from lab.engine.payloads import read_payload
from lab.feel.indexes import INDEXED, Indexed
from lab.memory import Entry, jsontext

Payload: TypeAlias = str | None
"""An entry's detail as JSON text, or None where no rule can read it."""


class TaskView(dict[str, Any]):
    """A FEEL scope over a task's inputs so far.

    Inputs arrive as JSON text, live and in replay alike, and are decoded only when read. The dict
    itself holds what has been read or concluded, until something that it depends on changes.
    """

    __slots__ = (
        *("_args", "_domains", "_finished", "_input", "_log"),
        *("_logged", "_missed", "_objects", "_results", "_time", "_unread"),
        *("_indexed", "decisions", "dependents", "is_lent", "read", "running"),
    )

    def __init__(
        self,
        decisions: Mapping[str, feel.Evaluator],
        task_input: Payload,
        dependents: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """`dependents` gives the decisions that read `args`, `results` and each declared domain."""
        self.read: Callable[[str], Any] = read_payload
        """Whoever knows that no payload hides anything may put the plain decoder here."""
        self.decisions = decisions
        self.dependents = dependents or {}
        self.is_lent = False
        """While the `decisions` are another model's, no conclusion is held under its name."""
        self._missed = False
        """A name was absent when read, so what was concluded from it left no mark of that."""
        self._input: Any = task_input
        self._args: Payload = None
        self.running: dict[str, Payload] = {}
        """The arguments of each step that has started and not finished."""
        self._finished: list[tuple[str, Payload, Payload]] = []
        self._results: list[dict[str, Any]] = []
        self._indexed: Indexed | None = None
        self._log: dict[str, Any] | None = None
        self._logged = 0
        self._unread: list[tuple[str, str, str]] = []
        self._objects: dict[str, Drafted] = {}
        self._domains: dict[str, dict[str, Any]] = {}
        self._time: datetime | None = None

    def ask(self, args: Payload) -> None:
        """A step is being asked for."""
        self._args = args
        if self._missed or "args" in self:
            self._forget("args")

    def settle_request(self, started: str | None) -> None:
        """The request is over, and this step, if any, is running."""
        if started is not None:
            self.running[started] = self._args
        self._args = None
        if "args" in self:
            self._forget("args")

    def finish(self, step: str, output: Payload) -> None:
        """A step succeeded. With no output, what it gave is unknown."""
        self._finished.append((step, self.running.pop(step, None), output))
        if "log" in self:
            self._forget("log")
        elif "results" in self:
            self._forget("results")

    def change(self, type: str, name: str, detail: str) -> None:
        """A `ledger`, `write` or `drop` entry about the object `name`."""
        self._unread.append((type, name, detail))
        if (domain := name.partition(".")[0]) in self or self._missed:
            self._forget(domain)

    def set_time(self, time: datetime | None) -> None:
        self._time = time
        if self._missed or feel.NOW in self:
            self._forget(feel.NOW)

    def ledger(self) -> Mapping[str, Drafted]:
        """Every ledger object so far, by `domain.object`."""
        objects, domains = self._objects, self._domains
        for type, name, text in self._unread:
            if name not in objects:
                objects[name] = Drafted()
            drafted, detail = objects[name], self.read(text)
            if type == "write":
                drafted.write(detail["key"], detail["patch"])
            elif type == "ledger":
                drafted.see(detail)
            else:
                drafted.drop(detail["key"])
            domain, _, short_name = name.partition(".")
            if drafted.value is None:
                domains.get(domain, {}).pop(short_name, None)
            else:
                domains.setdefault(domain, {})[short_name] = drafted.value
        self._unread.clear()
        return objects

    def __missing__(self, name: str) -> Any:
        if name in self.decisions:
            value = self.decisions[name](self)
            if self.is_lent:
                return value
        elif name == "args" and self._args is not None:
            value = {} if self._args == "null" else self.read(self._args)
        elif name == "results":
            value = self._all_results()
        elif name == "input":
            if isinstance(value := self._input, str):
                value = self._input = self.read(value) or {}
                if value.get("data") is None:
                    value["data"] = {}
        elif name == "log":
            value = self._latest_attributes()
        elif name == INDEXED:
            value = self._indexed = self._indexed or Indexed(self._results, ITEM_FIELDS["results"])
        elif name == feel.NOW and self._time is not None:
            value = self._time
        else:
            if self._unread:
                self.ledger()
            if name in self._domains:
                value = self._domains[name]
            elif name in self.dependents and name != "args":
                value = self._domains[name] = {}
            else:
                self._missed = True
                raise KeyError(name)
        self[name] = value
        return value

    def _forget(self, name: str) -> None:
        if self._missed or name not in self.dependents:
            self._missed = False
            self.clear()
            return
        del self[name]
        for decision in self.dependents[name]:
            self.pop(decision, None)

    def _all_results(self) -> list[dict[str, Any]]:
        results = self._results
        for step, args, output in self._finished[len(results) :]:
            result: dict[str, Any] = {"step": step}
            if args is not None and args != "null":
                result["input"] = self.read(args)
            if output is not None:
                result["output"] = self.read(output)
            results.append(result)
        return results

    def _latest_attributes(self) -> dict[str, Any]:
        if self._log is None:
            data = (self["input"] or {}).get("data")
            self._log = dict(data) if isinstance(data, dict) else {}
        for _, args, _ in self._finished[self._logged :]:
            if args is not None and isinstance(attributes := self.read(args), dict):
                self._log.update(attributes)
        self._logged = len(self._finished)
        return self._log


def final_view(entries: Iterable[Entry]) -> TaskView:
    """The view after one task's entries, under no model."""
    view = TaskView({}, None)
    for entry in entries:
        view = observe(view, entry.type, entry.name, entry.status, jsontext.encode(entry.detail))
    return view


def observe(view: TaskView, type: str, name: str, status: str, detail: str) -> TaskView:
    """The view after one more entry, under no model. A `start` gives a new view."""
    if type == "start":
        return TaskView({}, detail)
    if type in ("request", "call") and status == "allowed":
        view.ask(detail)
        view.settle_request(name)
    elif type in ("result", "answer", "event") and status != "failed":
        view.finish(name, None if status == "uncertain" else detail)
    elif type in ("ledger", "write", "drop"):
        view.change(type, name, detail)
    return view
