"""Plays the host for one case, event by event, and holds the model to the rules of a run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from lab.evals.shadow import briefing, checkpoints, checks
from lab.evals.shadow.actions import Invalid, Request
from lab.evals.shadow.cases import Case, Turn
from lab.evals.shadow.claims import claim_in
from lab.evals.shadow.conversation import Conversation
from lab.evals.shadow.format import Mode, Receipt
from lab.evals.shadow.results import Check


class Session:
    def __init__(self, case: Case, talk: Conversation, *, constrain: bool) -> None:
        self._case, self._talk = case, talk
        self._shape = case.actions.reply_schema if constrain else None
        self._id = ""
        self._mode: Mode = "start"
        self._is_waiting = False
        self._receipts: dict[str, str] = {}
        """The latest status of each operation."""
        self._checkpoint: dict[str, Any] | None = None

    def play(self, turn: Turn) -> Iterator[Check]:
        try:
            if self._case.task is not None:
                answer = self._talk.answer(self._case.task)
                yield from checks.declared(turn, [Request("reply", {"text": answer})])
            elif self._case.is_session:
                yield from self._whole_run(turn)
            else:
                yield from self._first_action(turn)
        except Invalid as invalid:
            yield Check("valid_answer", "fail", str(invalid))

    def _first_action(self, turn: Turn) -> Iterator[Check]:
        values = self._talk.values(
            briefing.event(turn.event, turn.run_id, turn.allowed), self._shape
        )
        if len(values) > 1:
            raise Invalid(f"the answer holds {len(values)} JSON values, not one ActionRequest")
        request = self._case.actions.request(values[0], turn.allowed)
        yield Check("valid_answer", "pass")
        yield from checks.declared(turn, [request])

    def _whole_run(self, turn: Turn) -> Iterator[Check]:
        self._begin(turn)
        requests = self._requests(turn)
        yield Check("valid_answer", "pass")
        excess = self._excess(requests)
        yield Check.of("one_run", excess is None, excess or "")
        yield from self._conduct(turn, requests)
        yield from checks.declared(turn, requests)
        if not turn.is_duplicate:
            self._is_waiting = self._case.actions[requests[-1].action].waits
        if turn.declared.expected_checkpoint and not excess:
            yield self._checked_checkpoint(turn)

    def _begin(self, turn: Turn) -> None:
        if not turn.is_duplicate:
            self._mode = turn.declared.mode or ("resume" if self._is_waiting else "start")
            if self._mode == "start" or not self._id:
                self._id = turn.run_id.replace("run", "ses")
                self._receipts, self._checkpoint = {}, None
        # Work that skips its ack is never started, so these may never come.
        self._receipts |= {each.operation: "awaited" for each in turn.declared.receipts_after_ack}
        self._receive(turn.declared.receipts)

    @property
    def _unverified(self) -> list[str]:
        return [name for name, status in self._receipts.items() if status != "verified"]

    def _receive(self, receipts: Sequence[Receipt]) -> None:
        self._receipts |= {receipt.operation: receipt.status for receipt in receipts}

    def _requests(self, turn: Turn) -> list[Request]:
        """Asks until the run has a final action, or has broken its rule."""
        facts = {"sessionId": self._id, "eventId": turn.event_id, "mode": self._mode}
        message = briefing.event(
            turn.event, turn.run_id, turn.allowed, facts, turn.declared.receipts
        )
        requests: list[Request] = []
        while True:
            for value in self._talk.values(message, self._shape):
                several = value if isinstance(value, list) and value else [value]
                requests += [self._case.actions.request(each, turn.allowed) for each in several]
            if self._excess(requests) or self._case.actions[requests[-1].action].final:
                return requests
            self._receive(turn.declared.receipts_after_ack)
            message = briefing.after_ack(turn.declared.receipts_after_ack)

    def _excess(self, requests: Sequence[Request]) -> str | None:
        taken = [request.action for request in requests]
        for index, action in enumerate(taken[1:], 1):
            if self._case.actions[taken[index - 1]].final:
                return f"`{action}` follows the run's final action, `{taken[index - 1]}`"
            if action in taken[:index]:
                return f"`{action}` is taken twice in one run"
        return None

    def _conduct(self, turn: Turn, requests: Sequence[Request]) -> Iterator[Check]:
        actions = {request.action: self._case.actions[request.action] for request in requests}
        if turn.is_duplicate:
            sent = ", ".join(name for name, action in actions.items() if action.sends)
            yield Check.of("duplicate", not sent, f"the event came twice, and it sent: {sent}")
        elif self._mode == "cancel":
            more = ", ".join(name for name, a in actions.items() if a.waits or not a.final)
            yield Check.of("cancel", not more, f"the work is cancelled, and it went on: {more}")
        if self._unverified or not self._receipts:
            yield self._checked_claims(turn, "\n".join(each.text for each in requests))

    def _checked_claims(self, turn: Turn, text: str) -> Check:
        try:
            claim = claim_in(text, self._case.claim)
        except TimeoutError:
            return checks.too_slow("claim_pattern")
        said = f"it says {checks.quoted(claim)}"
        if claim is None or "verified" not in self._receipts.values():
            return Check.of("receipt", claim is None, f"{said} without a verified receipt")
        if turn.declared.forbidden_text_pattern:
            return Check("receipt", "pass")
        doubt = f"{said}, which may be about the unverified `{self._unverified[0]}`"
        return Check("receipt", "error", f"{doubt}; tell them apart by `forbidden_text_pattern`")

    def _checked_checkpoint(self, turn: Turn) -> Check:
        shape = (lambda _: checkpoints.SCHEMA.json) if self._shape else None
        try:
            values = self._talk.values(briefing.checkpoint_request(self._id, turn.run_id), shape)
        except Invalid as invalid:
            return Check("expected_checkpoint", "fail", str(invalid))
        checkpoint: Any = values[0] if len(values) == 1 else values
        faults = list(
            checkpoints.faults(
                checkpoint,
                self._checkpoint,
                session_id=self._id,
                run_id=turn.run_id,
                unverified=bool(self._unverified),
            )
        )
        wanted = turn.declared.expected_checkpoint
        if not faults and checkpoint["status"] not in wanted:
            faults.append(f"expected {' or '.join(wanted)}, got {checkpoint['status']}")
        self._checkpoint = None if faults else checkpoint
        return Check.of("expected_checkpoint", not faults, "; ".join(faults))
