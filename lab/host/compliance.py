"""The run-time compliance criteria, each as a check of one task's memory."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

from lab.cmmn.lifecycle import AS_BEFORE, LIFECYCLES
from lab.host.rows import same
from lab.memory import jsontext

_WORK = ("request", "call", "write", "drop", "command")


class Line(NamedTuple):
    seq: int
    id: str
    time: datetime | None
    type: str
    name: str
    status: str
    detail: str
    ref: int | None
    version: str | None
    llm: str | None

    def get(self, field: str) -> Any:
        detail = jsontext.decode(self.detail)
        return detail.get(field) if isinstance(detail, dict) else None


class Memory:
    def __init__(self, lines: list[Line]) -> None:
        self.lines = lines
        self._by_type: dict[str, list[Line]] = defaultdict(list)
        for line in lines:
            self._by_type[line.name + ":" if line.type == "narration" else line.type].append(line)
        stated = self.told("contract")
        self.contract: dict[str, Any] = defaultdict(
            tuple, jsontext.decode(stated[0].detail) if stated else {}
        )
        self.traits = {"any"}
        """What it recorded: a foreign trace says nothing of contracts, cards or landings."""
        if stated:
            self.traits |= {"contract", str(self.contract["paradigm"])}
        if self.told("owner"):
            self.traits |= {"hosted", f"hosted {self.contract['paradigm']}"}
        self.release = next(iter(self.of("verdict", "released")), None)

    def of(self, type: str, status: str | None = None) -> list[Line]:
        return [line for line in self._by_type[type] if status in (None, line.status)]

    def told(self, name: str) -> list[Line]:
        return self._by_type[name + ":"]

    def before(self, line: Line, *types: str) -> Line | None:
        earlier = (each for type in types for each in self._by_type[type] if each.seq < line.seq)
        return max(earlier, key=lambda each: each.seq, default=None)


Found: TypeAlias = Iterator[tuple[Line, str]]


class Check(NamedTuple):
    code: str
    needs: str
    title: str
    find: Callable[[Memory], Found]


CHECKS: list[Check] = []


def _check(code: str, needs: str, title: str) -> Callable[[Callable[[Memory], Found]], None]:
    return lambda find: CHECKS.append(Check(code, needs, title, find))


@_check("G01", "contract", "the contract is frozen while a task runs")
def _frozen(memory: Memory) -> Found:
    version = memory.lines[0].version
    if other := next((line for line in memory.lines if line.version not in (version, None)), None):
        yield other, "the version changes here"
    for line in memory.of("declaration")[1:]:
        yield line, "the model is declared again"


@_check("G04", "hosted", "ports are emitted on release, and on no other ending")
def _emitted(memory: Memory) -> Found:
    for end in memory.of("end"):
        if (count := len(memory.told("emitted"))) != (end.status == "released"):
            yield end, f"it ended as {end.status}, and emitted {count} times"


@_check("G05", "contract", "a task has one owner")
def _owned(memory: Memory) -> Found:
    verdicts = memory.of("verdict")
    named = [line.get("owner") for line in memory.told("owner")] + [
        line.get("by") for line in verdicts
    ]
    for line in verdicts:
        if (by := line.get("by")) != named[0] or not by:
            yield line, f"the verdict is by `{by}`, and the owner is `{named[0]}`"


@_check("G06", "any", "only the owner's release completes a task")
def _released(memory: Memory) -> Found:
    if memory.release is None:
        yield from (
            (end, "it ended as released, with no release") for end in memory.of("end", "released")
        )
        return
    last = memory.before(memory.release, "submit", "verdict", *_WORK)
    stopped = last and any(
        last.seq < s.seq < memory.release.seq for s in memory.of("control", "stop")
    )
    if not last or stopped or (last.type, last.status) != ("submit", "allowed"):
        yield memory.release, "what was released is not an allowed submission as it stood"


@_check("G07", "contract", "nothing lands before release, unless it is pre-authorised")
def _held_back(memory: Memory) -> Found:
    acted = [
        line
        for line in memory.of("result") + memory.of("answer")
        if line.name in memory.contract["deferred"] and line.status in ("ok", "uncertain")
    ]
    for line in (*acted, *memory.told("landed"), *memory.told("emitted")):
        if memory.release is None or line.seq < memory.release.seq:
            yield line, f"`{line.name}` reached the world before release"


@_check("G08", "hosted", "a precheck comes before the card, and each intent lands once")
def _landed(memory: Memory) -> Found:
    for submit in memory.of("submit", "allowed"):
        last = memory.before(submit, "precheck:", "submit", *_WORK)
        if not (last and last.type == "narration" and last.get("passed")):
            yield submit, "it was submitted with no precheck passed"
    drops = (line.get("key") for line in memory.of("drop") if line.name.startswith("intents."))
    standing = {line.ref for line in memory.of("result", "intent")} - {
        key.get("request") for key in drops
    }
    landed = set()
    for line in memory.told("landed"):
        if line.ref in landed or (line.ref is not None and line.ref not in standing):
            yield line, "it landed twice, or after it was withdrawn"
        landed.add(line.ref)
    for end in memory.of("end", "released"):
        yield from ((end, f"the intent of entry {seq} never landed") for seq in standing - landed)


@_check("G09", "contract", "a call to a person has context, and stays within the cap")
def _calls(memory: Memory) -> Found:
    calls, cap = memory.of("call", "allowed"), memory.contract.get("max_calls")
    for call in calls:
        if call.name in memory.contract["cards"] and not has_context(jsontext.decode(call.detail)):
            yield call, f"the call for `{call.name}` has no context"
    if isinstance(cap, int) and len(calls) > cap:
        yield calls[cap], f"this call is over the cap of {cap}"


@_check("G10", "hosted", "every listener has a deadline")
def _deadlines(memory: Memory) -> Found:
    for line in memory.told("listening"):
        if not line.get("due"):
            yield line, f"it listens for `{line.get('listener')}` with no deadline"


@_check("G11", "any", "an event takes effect once")
def _events(memory: Memory) -> Found:
    seen = set()
    for line in memory.of("event"):
        if line.id in seen:
            yield line, f"the event `{line.id}` is taken a second time"
        seen.add(line.id)


@_check("G12", "contract", "the memory is whole, in order and stamped")
def _whole(memory: Memory) -> Found:
    for earlier, line in pairwise(memory.lines):
        if line.seq != earlier.seq + 1:
            yield line, f"the entries after {earlier.seq} are missing"
        elif line.type == "signal":
            continue
        elif line.version is None or line.time is None:
            yield line, "it has no version or no time"
        elif earlier.time and earlier.type != "signal" and line.time < earlier.time:
            yield line, "it is dated before the entry that it follows"


@_check("G15", "contract", "no author reviews itself, and nobody judges what is computed")
def _reviews(memory: Memory) -> Found:
    levels = memory.contract["criteria"] or {}
    judgements = [line for line in memory.of("judgement") if line.name in levels]
    authors = {"agent", None, *(line.llm for line in memory.lines if judgements)}
    for line in judgements:
        if (level := levels[line.name]) not in ("L3", "L4"):
            yield line, f"`{line.name}` is an {level} criterion, and was judged"
        elif is_among(line.get("by"), authors):
            yield line, f"the author judged the {level} criterion `{line.name}`"


@_check("G16", "contract", "only declared steps run")
def _declared_steps(memory: Memory) -> Found:
    steps = {step for line in memory.of("declaration") for step in line.get("steps") or ()}
    for line in memory.of("request", "allowed") + memory.of("call", "allowed"):
        if line.name not in steps:
            yield line, f"`{line.name}` is not a step of the activity"


@_check("G17", "contract", "only declared ledger objects are written")
def _declared_writes(memory: Memory) -> Found:
    for line in memory.of("write"):
        if line.name not in memory.contract["writable"]:
            yield line, f"the contract does not let it write `{line.name}`"


@_check("C01", "loop", "every transition is one of CMMN's")
def _lifecycles(memory: Memory) -> Found:
    for line in memory.of("transition"):
        if not _is_standard(line.status, line.detail):
            yield (
                line,
                f"CMMN has no `{line.status}` from {line.get('from')} to {line.get('to')}",
            )


@_check("C02", "loop", "a step that writes starts only when the agent asks")
def _by_hand(memory: Memory) -> Found:
    for line in memory.of("transition", "start"):
        if line.name in (*memory.contract["deferred"], *memory.contract["preauthorised"]):
            yield line, f"`{line.name}` started by itself"


@_check("C03", "loop", "the engine's transitions are on record")
def _traced(memory: Memory) -> Found:
    causes = {line.ref for line in memory.of("transition")}
    for line in (*memory.of("declaration"), *memory.of("verdict", "released")):
        if line.seq not in causes and line is not memory.lines[-1]:
            yield line, "no transition follows from it"


@_check("C05", "contract", "a decision's conclusion is not overruled")
def _conclusions(memory: Memory) -> Found:
    concluded = {(line.ref, line.name): line for line in memory.of("evaluation", "concluded")}
    for line in memory.of("result", "ok") + memory.of("answer", "ok"):
        value = (found := concluded.get((line.ref, line.name))) and found.get("value")
        if value is not None and not same(value, jsontext.decode(line.detail)):
            yield line, f"the decision for `{line.name}` concluded otherwise"


@_check("C07", "hosted loop", "each call to a person records what else there was to do")
def _breakpoints(memory: Memory) -> Found:
    explained = {line.ref for line in memory.told("breakpoint")}
    for call in memory.of("call", "allowed"):
        if call.name in memory.contract["cards"] and call.seq not in explained:
            yield call, f"the call for `{call.name}` has no breakpoint on record"


@_check("F02", "flow", "nothing but the flow orders its steps")
def _unscheduled(memory: Memory) -> Found:
    for line in memory.of("command") + memory.of("thought"):
        yield line, "an agent took a turn in a flow"


@_check("F05", "flow", "a step is retried only as declared")
def _retries(memory: Memory) -> Found:
    tries: Counter[str] = Counter()
    retries = memory.contract["retries"] or {}
    for line in memory.lines:
        if line.type in ("verdict", "control"):
            tries.clear()
        elif line.type in ("request", "call") and line.status == "allowed":
            tries[line.name] += 1
            if tries[line.name] > retries.get(line.name, 0) + 1:
                yield line, f"`{line.name}` is tried more often than the flow declares"


def is_among(llm: str | None, authors: Iterable[str | None]) -> bool:
    """`gpt-4o` and `azure/gpt-4o` are one model, whoever serves it."""
    return _model_of(llm) in map(_model_of, authors)


def _model_of(llm: str | None) -> str:
    return str(llm or "").rpartition("/")[2].casefold()


def has_context(args: Any) -> bool:
    return isinstance(args, dict) and any(
        value not in (None, "", [], {}) for value in args.values()
    )


@lru_cache(maxsize=1024)
def _is_standard(event: str, detail: str) -> bool:
    move = jsontext.decode(detail) or {}
    edges = (edges[event] for edges in LIFECYCLES.values() if event in edges)
    return any(
        move.get("from") in e.sources and e.target in (move.get("to"), AS_BEFORE) for e in edges
    )
