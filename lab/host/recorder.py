"""The recorder: writes a task memory that replays, and asks the engine for each ruling."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from lab import feel
from lab.engine import Objection, TaskRun
from lab.engine.ledger import row_identity
from lab.host.recording import Record, Recording
from lab.host.rows import as_json, find_row, same
from lab.host.schemas import ANYTHING

_MOVES = ("request", "call", "write", "drop", "submit", "verdict")


@dataclass(frozen=True, slots=True)
class Ruling:
    """What the model said to a step or a submission. It is true if the model allowed it."""

    objections: Sequence[Objection] = ()
    seq: int | None = None
    """The entry that records it."""
    decided: bool = False
    """A decision performs the step: `finish` records its conclusion."""
    value: Any = None
    """That conclusion, or the ports of a submission."""
    failed: str = ""
    """Why the decision reached no conclusion."""

    def __bool__(self) -> bool:
        return not self.objections

    def __repr__(self) -> str:
        return "<allowed>" if self else f"<refused: {self.reason}>"

    @property
    def reason(self) -> str:
        return "; ".join(dict.fromkeys(objection.reason for objection in self.objections))


class Recorder(Recording):
    """Records one task. With no activity, everything is allowed and nothing is evaluated."""

    def check(self, step: str, args: Record | None = None) -> Ruling:
        """Whether the model would allow the step now. Nothing is recorded."""
        payload = self._prepare(self._arguments(step, args), f"the arguments of `{step}`")
        if self.run is None:
            return Ruling()
        objections = self.run.weigh(step, payload.text)
        conclusion = None if objections else self._conclude(self.run, step)
        self.run.decline()
        self.forget_outputs()
        return Ruling(objections, None, *_decided(conclusion))

    def ask(self, step: str, args: Record | None = None) -> Ruling:
        """Asks for a step and records the ruling. If it is allowed, `finish` it afterwards."""
        return self._request(step, args, self._is_human(step))

    def call(self, step: str, args: Record | None = None) -> Ruling:
        """`ask`, for a step that a person does. `args` is the context that they are given."""
        return self._request(step, args, True)

    def finish(self, step: str, output: Any = None, *, status: str = "ok") -> str:
        """The result, or the person's answer: `ok`, `failed`, `uncertain` or `intent`.

        A step that a decision performs takes no output. Gives the status that was recorded.
        """
        if (request := self.running.get(step)) is None:
            raise self._misuse(f"`{step}` is not running", "`ask` for it first")
        type = "answer" if request.type == "call" else "result"
        self._expect_status(type, status)
        if step in self._conclusions and status == "ok":
            if output is not None and not same(output, self._conclusions[step][1]):
                help = "give no output; to dispute a conclusion, change the decision"
                raise self._misuse(f"a decision concludes `{step}`, and concluded otherwise", help)
            status, output = self._conclusions[step]
        elif self.terms and status == "ok":
            output = self.terms.result(step).filled(output)
        payload = self._prepare(output, f"the output of `{step}`")
        del self.running[step]
        self._conclusions.pop(step, None)
        if status == "intent":
            self.intents[self._requests[step]] = step
        if self.run:
            self.run.finish(step, status, payload.text)
        self._record(type, step, status, payload, request.seq)
        return status

    def step(
        self, step: str, args: Record | None = None, output: Any = None, *, status: str = "ok"
    ) -> Ruling:
        """`ask` and, if it is allowed, `finish`."""
        if ruling := self.ask(step, args):
            self.finish(step, None if ruling.decided else output, status=status)
        return ruling

    def write(
        self, name: str, patch: Record, *, key: Record | None = None, step: str | None = None
    ) -> bool:
        """Writes to the draft, for `step` or else the running one. False if nothing changed."""
        key, patch = self._record_of(key, "a key"), self._record_of(patch, "a patch")
        row = self.row(name, key)
        if self.terms:
            schema = self._declared(name, self.terms.rows, "ledger object")
            patch = schema.filled(key | patch) if row is None else patch
        self._change("write", name, {"key": key, "patch": patch}, self._author(step))
        return row is None or not same({field: row.get(field) for field in patch}, patch)

    def drop(self, name: str, key: Record | None = None, *, step: str | None = None) -> bool:
        """Takes a row out of the draft. False, and nothing recorded, if the draft lacks it."""
        key, drafted = dict(key or {}), self.view.ledger().get(name)
        if drafted is None or row_identity(as_json(key)) not in drafted.draft:
            return False
        self._change("drop", name, {"key": key}, self._author(step))
        return True

    def row(self, name: str, key: Record | None = None) -> Record | None:
        """A copy of a ledger row, or of a single record, as the task sees it."""
        drafted = self.view.ledger().get(name)
        return find_row(drafted.value, as_json(key or {})) if drafted else None

    def withdraw(self, step: str, request: int | None = None) -> bool:
        """Takes back the step's intents, or the one of that request. False if there is none."""
        found = [s for s, name in self.intents.items() if name == step and request in (None, s)]
        for seq in found:
            payload = self._prepare({"key": {"request": seq}})
            del self.intents[seq]
            self._record("drop", f"intents.{step.replace('.', '_')}", "", payload)
        return bool(found)

    def event(self, listener: str, data: Any = None, *, id: str | None = None) -> bool:
        """An event that a listener hears. False, and nothing recorded, if its id came before."""
        if id in self._events:
            return False
        schema = self.terms.result(listener) if self.terms else ANYTHING
        data = schema.filled({} if data is None else data)
        payload = self._prepare(data, f"the event for `{listener}`")
        if id is not None:
            self._events.add(id)
        if self.run:
            self.run.event(listener, payload.text)
        self._record("event", listener, "", payload, id=f"{self.task}:event:{id}" if id else "")
        return True

    def command(self, verb: str, item: str) -> Ruling:
        """A lifecycle command, such as `disable` or `plan`. A refused one is not recorded."""
        self._expect_status("command", verb)
        payload = self._prepare(None)
        if self.run and (objections := self.run.command(verb, item)):
            self.forget_outputs()
            return Ruling(objections)
        return Ruling(seq=self._record("command", item, verb, payload))

    def judge(self, name: str, holds: bool, *, by: str = "agent", reason: str = "") -> None:
        """A judgement of an L3 or L4 criterion, or of a semantic condition by its id."""
        digest = None
        if self.terms:
            digest = self._declared(name, self.terms.judged, "judged criterion or condition").digest
        payload = self._prepare({"digest": digest, "by": by, "reason": reason})
        status = "holds" if holds else "fails"
        if self.run:
            self.run.judge(name, status, payload.text)
        self._record("judgement", name, status, payload)

    def submit(self, ports: Record | None = None) -> Ruling:
        """Hands the work in. Give the ports that the model does not choose or compute."""
        emitted = self._record_of(ports, "the ports")
        self._prepare(emitted, "the ports")
        objections = self.run.weigh_submission() if self.run else ()
        if self.run and self.terms and not objections:
            for name in emitted:
                self._declared(name, self.terms.ports, "port")
            try:
                emitted = self.terms.emitted(self.run, emitted)
            except feel.Undecided as undecided:
                self.forget_outputs()
                raise self._misuse(f"a port cannot be computed: {undecided.reason}") from None
        payload = self.transcript.payload({"ports": emitted})
        seq = self._record("submit", "", "refused" if objections else "allowed", payload)
        return Ruling(objections, seq, value=emitted)

    def release(self, *, by: str = "owner", comment: str = "") -> None:
        self._expect_after("submit", "`submit` it first")
        self._verdict("released", "", {"by": by, "comment": comment})

    def reject(
        self,
        comment: str = "",
        *,
        corrections: Record | None = None,
        redo_from: str = "",
        by: str = "owner",
    ) -> None:
        """`corrections` gives the right value of each step or port that was wrong."""
        detail = {"by": by, "comment": comment, "corrections": corrections}
        self._verdict("rejected", redo_from, detail)

    def stop(self, comment: str = "", *, by: str = "owner") -> None:
        """Suspends the task as having gone wrong. `resume` or `end` it afterwards."""
        self._control("stop", comment, by)

    def pause(self, comment: str = "", *, by: str = "owner") -> None:
        self._control("pause", comment, by)

    def resume(self, comment: str = "", *, by: str = "owner") -> None:
        self._control("resume", comment, by)

    def end(self, ending: str = "released", reason: str = "", **more: Any) -> None:
        """Seals the memory. Only signals can follow."""
        self._expect_status("end", ending)
        if ending == "released":
            self._expect_after("released", "`release` it first, or give another ending")
        self._record("end", "", ending, self._prepare({"reason": reason, **more}))
        self.ending = ending

    def signal(
        self,
        label: str,
        reason: str = "",
        *,
        ref: int | None = None,
        corrections: Record | None = None,
        by: str | None = None,
        time: datetime | None = None,
    ) -> None:
        """A late `win` or `failure` for the attempt that holds entry `ref`, or else the last."""
        self._expect_status("signal", label)
        detail = {"reason": reason, "by": by, "corrections": corrections}
        self.transcript.time = time or self._clock()
        self.transcript.add("signal", "", label, self.transcript.payload(detail), ref)

    def _request(self, step: str, args: Record | None, of_person: bool) -> Ruling:
        if step in self.running:
            raise self._misuse(f"`{step}` is running already", "`finish` it first")
        payload = self._prepare(self._arguments(step, args), f"the arguments of `{step}`")
        type, conclusion = "call" if of_person else "request", None
        if run := self.run:
            if objections := run.weigh(step, payload.text):
                run.decline()
                return Ruling(objections, self._record(type, step, "refused", payload))
            if conclusion := self._conclude(run, step):
                type, self._conclusions[step] = "request", conclusion
            run.start(step)
        seq = self._record(type, step, "allowed", payload)
        self.running[step], self._requests[step] = self.rows[seq], seq
        return Ruling((), seq, *_decided(conclusion))

    def _conclude(self, run: TaskRun, step: str) -> tuple[str, Any] | None:
        """The status and output that a decision gives the step. None leaves it to a person."""
        if step not in run.engine.conclusions:
            return None
        try:
            status, value = "ok", feel.to_json(run.conclude(step))
        except feel.Undecided as undecided:
            status, value = "failed", {"error": undecided.reason}
        if self._is_human(step) and (status == "failed" or value is None):
            return None
        return status, value

    def _is_human(self, step: str) -> bool:
        element = self.terms.elements.get(step) if self.terms else None
        return element is not None and element.kind == "human"

    def _arguments(self, step: str, args: Record | None) -> Any:
        given = self._record_of(args, f"the arguments of `{step}`")
        return self.terms.arguments(step).filled(given) if self.terms else given

    def _author(self, step: str | None) -> int | None:
        return self._requests.get(step or next(reversed(self.running), ""))

    def _expect_after(self, needed: str, help: str) -> None:
        """Or the task would count as a win that the model's criteria were never asked about."""
        if self.run is None:
            return
        last = next((row for row in reversed(self.rows) if row.type in _MOVES), None)
        if last is None or needed not in (last.type, last.status):
            what = "submitted" if needed == "submit" else needed
            raise self._misuse(f"the work, as it stands, was not {what}", help)

    def _verdict(self, status: str, redo_from: str, detail: Record) -> None:
        payload = self._prepare(detail, "the verdict")
        if self.run:
            self.run.verdict(status, redo_from)
        self._record("verdict", redo_from, status, payload)

    def _control(self, action: str, comment: str, by: str) -> None:
        payload = self._prepare({"by": by, "comment": comment})
        if self.run:
            self.run.control(action)
        self._record("control", "", action, payload)


def _decided(conclusion: tuple[str, Any] | None) -> tuple[bool, Any, str]:
    if conclusion is None:
        return False, None, ""
    status, value = conclusion
    return (True, value, "") if status == "ok" else (True, None, value["error"])
