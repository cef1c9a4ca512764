"""The local host: starts and resumes an activity's tasks."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any

from lab import flow
from lab.activity import Activity
from lab.errors import InputError, Place, UsageError, did_you_mean
from lab.files import FilePath
from lab.host import ports
from lab.host.attend import attend
from lab.host.clocks import SystemClock
from lab.host.journal import Journal
from lab.host.loop import NO_AGENT
from lab.host.recorder import Recorder
from lab.host.recording import Record, Stored, task_id
from lab.host.scratch import Scratch
from lab.host.session import Opening, Ports, Session, scope_of
from lab.host.task import Task
from lab.host.terms import loaded, terms_of
from lab.host.tools import Toolbox
from lab.host.workspace import Workspace
from lab.memory import Dataset, Governance, Row, jsontext
from lab.memory.governance import Policy


class Host:
    """Runs one activity live, and records each task so that it replays."""

    def __init__(
        self,
        activity: Activity,
        *,
        agent: ports.Agent | None = None,
        tools: Mapping[str, Callable[..., Any]] | ports.Tools | None = None,
        people: Mapping[str, str] | None = None,
        dataset: Dataset | FilePath | None = None,
        workspace: ports.Store | FilePath | None = None,
        ledger: ports.Ledger | None = None,
        clock: ports.Clock | None = None,
        llm: ports.Model | None = None,
        reviewers: Mapping[str, ports.Model] | None = None,
        screen: ports.Screen | None = None,
        memory: ports.ActivityMemory | None = None,
        policy: Policy | None = None,
        marks: Governance | None = None,
        source: str | None = None,
        on_start: Callable[[Recorder], None] | None = None,
        on_entry: Callable[[Row], None] | None = None,
    ) -> None:
        """`people` says who holds each role. `workspace` is a file that keeps the ledger and the
        running tasks; without one they last as long as the host. `llm` does a flow's LLM steps."""
        self.activity = loaded(activity)
        self.people = {"owner": "owner", **(people or {})}
        self.dataset = Dataset.writer(dataset) if isinstance(dataset, str | PathLike) else dataset
        self.clock = clock or SystemClock()
        self._source = source
        self._on_start = on_start
        scratch = Scratch()
        own = (
            Workspace(workspace) if isinstance(workspace, str | PathLike) else workspace or scratch
        )
        self.store: ports.Store = own
        self.ledger = ledger or (own if isinstance(own, Workspace | Scratch) else scratch)
        if tools is None or isinstance(tools, Mapping):
            tools = self._toolbox(tools or {})
        policy = self.dataset.policy if self.dataset else policy or Policy()
        self._ports = Ports(
            *(agent, tools, self.ledger, self.store, self.clock, llm, reviewers or {}),
            *(screen, memory, policy, marks or Governance(), on_entry),
        )

    def seed(self, data: Record, ledger: Mapping[str, Stored]) -> None:
        """Stores records and rows where a task with this data will see them."""
        declared, terms = self.activity.manifest.ledger, terms_of(self.activity)
        found = []
        for name, stored in ledger.items():
            if name not in declared:
                message = f"the activity has no ledger object `{name}`"
                raise InputError(message, help=did_you_mean(name, declared))
            for row in stored if isinstance(stored, list | tuple) else filter(None, [stored]):
                keys = declared[name].keys
                if not isinstance(row, Mapping) or any(row.get(key) is None for key in keys):
                    help = f"give an object with {', '.join(keys) or 'its fields'}"
                    raise InputError(f"a row of `{name}` is no object, or lacks its key", help=help)
                if misfit := terms.rows[name].misfit(dict(row)):
                    raise InputError(f"a row of `{name}` does not fit the contract: {misfit}")
                found.append((name, {key: row[key] for key in keys}, row))
        for name, key, row in found:
            self.ledger.put(name, scope_of(self.activity, name, data), key, row)

    def start(
        self,
        data: Record | None = None,
        message: str = "",
        *,
        task: str | None = None,
        group: str | None = None,
        ledger: Mapping[str, Stored] | None = None,
    ) -> Task:
        """Starts a task, and runs it until it waits or ends. Data that does not fit starts nothing.

        `ledger` is stored first, as by `seed`.
        """
        activity, task = self.activity, task_id(task)
        data, place = self._vetted(data or {}), Place(within=f"task `{task}`")
        if self._ports.agent is None and not isinstance(activity.logic.paradigm, flow.Flow):
            raise UsageError(
                NO_AGENT, Place(activity.origin), "name a model, or give a scripted agent"
            )
        taken = (
            self.dataset is not None
            and self.dataset.version >= 0
            and task in self.dataset.task_ids()
        )
        if taken or not self.store.open(task, activity.hash, activity.files):
            raise UsageError(
                "there is a task of this id already", place, "resume it, or use another id"
            )
        worker = self._ports.agent or self._ports.llm
        llm = worker.name if worker else None
        opening = Opening(data, message, self.people, group, llm, self._source)
        journal = Journal(task, self.store, self.clock)
        journal.vet("the task's message, group or people", opening, Opening)
        self.seed(data, ledger or {})
        return self._run(activity, task, journal, journal.once("open", lambda: opening, Opening))

    def resume(self, task: str) -> Task:
        """Takes up a task that is waiting or was killed, under the version that it started with."""
        if (found := self.store.load(task)) is None:
            running = self.store.running()
            help = did_you_mean(task, running) or f"running: {', '.join(running[:10]) or 'none'}"
            raise UsageError(f"no task `{task}` is running in this workspace", help=help)
        files, items = found
        activity = (
            self.activity if files == self.activity.files else self.activity.with_files(files)
        )
        journal = Journal(task, self.store, self.clock, items)
        opening = journal.recall("open", Opening)
        if opening.source != self._source:
            # Or mocks would land a real task's intents, and real tools a synthetic one's.
            raise UsageError(
                f"the task is {opening.source or 'real'}, and this host's are "
                f"{self._source or 'real'}",
                Place(within=f"task `{task}`"),
                "resume it with the tools that it started with",
            )
        return self._run(activity, task, journal, opening)

    def run(
        self,
        data: Record | None = None,
        message: str = "",
        *,
        desk: ports.Desk,
        world: ports.World | None = None,
        task: str | None = None,
        group: str | None = None,
    ) -> Task:
        """`start`, then `attend`."""
        return self.attend(self.start(data, message, task=task, group=group), desk, world)

    def attend(self, task: Task, desk: ports.Desk, world: ports.World | None = None) -> Task:
        """Puts the task's cards to the desk and its listeners to the world, while they respond."""
        attend(task, desk, world or (desk if isinstance(desk, ports.World) else None), self.clock)
        return task

    def _vetted(self, data: Record) -> dict[str, Any]:
        schema = terms_of(self.activity).input
        try:
            plain: dict[str, Any] = schema.bare(jsontext.decode(jsontext.encode(data)))
        except (TypeError, *jsontext.UNREADABLE) as error:
            raise InputError(f"the task's data is not JSON: {error}") from None
        if misfit := "it is not an object" * (not isinstance(plain, dict)) or schema.misfit(plain):
            raise InputError(
                f"the task's data does not fit the contract: {misfit}",
                Place(self.activity.origin),
                "see `[input]` in activity.toml",
            )
        return plain

    def _run(self, activity: Activity, id: str, journal: Journal, opening: Opening) -> Task:
        task = Task(Session(activity, self._ports, id, journal, opening), self._save)
        if self._on_start:
            self._on_start(task.recorder)
        task.run()
        return task

    def _save(self, rows: Sequence[Row]) -> None:
        if self.dataset is not None:
            self.dataset.append(rows)

    def _toolbox(self, functions: Mapping[str, Callable[..., Any]]) -> Toolbox:
        # One that is not on the whitelist is never called. But it may be a misspelt one that is.
        whitelist = self.activity.manifest.tools
        for name in functions.keys() - whitelist.keys():
            if hint := did_you_mean(name, whitelist.keys() - functions.keys()):
                raise UsageError(
                    f"the whitelist has no tool `{name}`", Place(self.activity.origin), hint
                )
        return Toolbox(functions)
