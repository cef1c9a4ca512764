"""Running activities: one task, a simulation of many, and the audit of what was recorded."""

from __future__ import annotations

import re
import runpy
import uuid
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.activity import Activity
from lab.api.arguments import open_dataset
from lab.api.library import is_reference, open_activity
from lab.errors import InputError, Place, UsageError
from lab.files import FilePath
from lab.host import Host, LlmAgent, ScriptedDesk, Task
from lab.host import audit as auditing
from lab.host.clocks import SkippingClock
from lab.host.ports import ActivityMemory, Desk
from lab.host.simulation import Script, Staged
from lab.host.simulation.script import FILE
from lab.host.timeline import Narrator
from lab.host.views import FileScreen
from lab.llm import Door
from lab.memory import Dataset, Row
from lab.text import printable


@dataclass(frozen=True, slots=True)
class Simulated:
    """What a simulation added to a dataset."""

    dataset: Dataset
    tasks: int
    """The new tasks. Those that the dataset held already add nothing."""
    entries: int
    endings: dict[str, int]
    """How all the tasks that were run ended."""


def simulate(
    activity: Activity | FilePath,
    *,
    tasks: int,
    seed: int = 0,
    into: Dataset | FilePath,
    simulation: FilePath | None = None,
    progress: Callable[[], object] | None = None,
) -> Simulated:
    """Runs seeded, synthetic tasks on the host, and appends them in one commit.

    `simulation` names a file in place of the activity's `simulation.toml`. `progress` is called
    after each task.
    """
    if tasks < 1:
        raise UsageError(f"cannot simulate {tasks} tasks", help="ask for one or more")
    script = Script(open_activity(activity), simulation)
    dataset = into if isinstance(into, Dataset) else Dataset.writer(into)
    policy = dataset.policy
    endings: Counter[str] = Counter()

    def rows() -> Iterator[Row]:
        for serial in range(1, tasks + 1):
            task = Staged(script, seed, serial, policy=policy).run()
            endings[task.ending or "running"] += 1
            yield from task.recorder.rows
            if progress:
                progress()

    appended = dataset.append(rows())
    return Simulated(dataset, appended.tasks, appended.entries, dict(endings.most_common()))


def run(
    activity: Activity | FilePath,
    data: Mapping[str, Any] | None = None,
    message: str | None = None,
    *,
    ledger: Mapping[str, Any] | None = None,
    model: str | None = None,
    reviewer: str | None = None,
    door: Door | None = None,
    tools: Mapping[str, Callable[..., Any]] | FilePath | None = None,
    desk: Desk | Mapping[str, Any] | None = None,
    memory: ActivityMemory | None = None,
    owner: str = "owner",
    into: Dataset | FilePath | None = None,
    workspace: FilePath | None = None,
    task: str | None = None,
    resume: bool = False,
    view: FilePath | None = None,
    tell: Callable[[str], object] | None = None,
) -> Task:
    """Runs one task until it ends or nobody answers. `lab.host.Host` takes every port.

    Unless `tools` are given, the activity's simulation supplies mocks, and the agent, data and
    ledger where they are not given. Such a task is marked synthetic. `desk` may be answers by
    name, as a `ScriptedDesk` takes them. `tell` gets the timeline.
    A version from the library runs with its activity memory. A synthetic task only reads that.
    """
    is_tracked = is_reference(activity)
    activity, task = open_activity(activity), task or uuid.uuid4().hex[:12]
    if not isinstance(data, Mapping | None):
        raise InputError("the task's data does not fit the contract: it is not an object")
    if desk is None or isinstance(desk, Mapping):
        desk = ScriptedDesk(desk or {})
    if isinstance(desk, ScriptedDesk):
        desk.check(activity)
    is_mocked = tools is None and FILE in activity.files
    name = re.sub(r"[^\w-]+", "-", activity.name) + "-synthetic" * is_mocked
    into = into or Path("runs", name)
    if is_tracked and memory is None:
        from lab.api import activity_memory

        memory = activity_memory.ActivityMemory(activity.name, None if is_mocked else into)
    ports: dict[str, Any] = _models(activity, model, reviewer, door or Door()) | {
        "people": {"owner": owner},
        "memory": memory,
        "dataset": into,
        "workspace": workspace or Path("runs", f"{name}.sqlite"),
        "screen": view and FileScreen(Path(view)),
        "on_entry": tell and Narrator(tell),
    }
    if is_mocked:
        serial = zlib.crc32(task.encode()) % 899_999
        staged = Staged(Script(activity), 0, serial, clock=SkippingClock(), **ports)
        if data is None:
            data, message = staged.data, staged.message if message is None else message
        host, ledger = staged.host, {**staged.missing_rows(data), **(ledger or {})}
    else:
        functions = (
            tools if tools is None or isinstance(tools, Mapping) else _functions(tools, activity)
        )
        host = Host(activity, tools=functions, **ports)
    if tell:
        tell(printable(f"Task {task}"))
    if resume:
        running = host.resume(task)
        running.resume() if running.is_suspended else running.tick()
    else:
        running = host.start(data, message or "", task=task, ledger=ledger)
    return host.attend(running, desk)


def audit(dataset: Dataset | FilePath) -> auditing.Audit:
    """Checks each task memory against the run-time criteria that it recorded enough to show."""
    return auditing.audit(open_dataset(dataset))


def _models(
    activity: Activity, model: str | None, reviewer: str | None, door: Door
) -> dict[str, Any]:
    ports: dict[str, Any] = {}
    if door.api_base and not (model or reviewer):
        raise UsageError(
            "a server is named, but no model", help="add --model, such as openai/local"
        )
    if model:
        ports["agent"] = ports["llm"] = LlmAgent(door.client(model))
    if reviewer:
        roles = {each.reviewer for each in activity.manifest.criteria.values() if each.reviewer}
        if not roles:
            help = "give an L4 criterion a `reviewer`; without one, the owner reviews it"
            raise UsageError("no criterion has a reviewer", Place(activity.origin), help)
        ports["reviewers"] = dict.fromkeys(roles, LlmAgent(door.client(reviewer)))
    return ports


def _functions(file: FilePath, activity: Activity) -> dict[str, Callable[..., Any]]:
    try:
        names = runpy.run_path(str(file))
    except (Exception, SystemExit) as error:  # the user's own code
        raise UsageError(
            f"cannot load the tools: {type(error).__name__}: {error}", Place(str(file))
        ) from None
    # A dict `TOOLS` holds those whose names are not Python's.
    names = {**names, **names.get("TOOLS", {})}
    return {name: names[name] for name in activity.manifest.tools if callable(names.get(name))}
