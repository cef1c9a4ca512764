"""Re-runs one attempt on the real host, with the recording in place of the world and the people."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

from lab import flow
from lab.errors import InputError, UsageError
from lab.evals.rerun.answers import Answers, Unanswerable
from lab.evals.rerun.judging import Judgement, judge
from lab.evals.rerun.mocks import DeclaredMock
from lab.evals.rerun.recording import Attempt, Recording
from lab.evals.rerun.seats import GOES_ALONG, PARTS_EARLIER, NoFork, Seat, split_title
from lab.evals.rerun.talk import lines_of
from lab.evals.rerun.track import Track
from lab.evals.rerun.work import work_of
from lab.host import Answer, Card, Control, Event, Host, Recorder, Task, VirtualClock, ports
from lab.llm import LlmError
from lab.memory import Entry, Governance, Row
from lab.workbench import exercise
from lab.workbench.history import COUNTERFACTUAL
from lab.workbench.needs import Needs


@dataclass(frozen=True, slots=True)
class Part:
    """One attempt to re-run, and all that may answer it."""

    recording: Recording
    attempt: Attempt
    fork: float
    """The seq from which the tested model works. Infinite: from where the activity parts."""
    kin: Sequence[Recording]
    mocks: Sequence[DeclaredMock]


class Stage:
    """Also the host's tools and ledger, so that nothing can reach the world."""

    def __init__(self, part: Part, tested: Any, reviewers: Mapping[str, ports.Model]) -> None:
        self._part, self._reviewers = part, reviewers
        self._recording = recording = part.recording
        self._activity = recording.reading.activity
        started = recording.entries[0].time
        self._clock = VirtualClock(started) if started else VirtualClock()
        self._track = Track(recording)
        self.answers = Answers(recording, part.kin, part.mocks)
        self.seat = Seat(
            recording, part.attempt, part.fork, tested, self._track, self.answers, self._clock
        )
        self._recorder: Recorder | None = None
        self._first_row: int | None = 0 if part.attempt.number == 1 else None

    @property
    def rows(self) -> Sequence[Row]:
        return self._recorder.rows if self._recorder else ()

    @property
    def fork(self) -> int | None:
        """The recorded entry from which the re-run was on its own."""
        parted_at = self._track.reached if self._track.has_parted else inf
        fork = min(parted_at, inf if self.seat.forked_at is None else self.seat.forked_at)
        return None if fork == inf else int(fork)

    def run(self, id: str) -> Judgement:
        try:
            judgement = self._judge(self._perform(id))
        except NoFork as reason:
            judgement = Judgement("skipped", str(reason))
        except LlmError as error:
            judgement = Judgement("error", error.message)
        except (Unanswerable, InputError, UsageError) as reason:
            # The host refuses recorded data and answers that do not fit this contract.
            judgement = Judgement("undecided", getattr(reason, "message", str(reason)))
        if self._track.reached < self._part.attempt.first and judgement.verdict != "error":
            judgement = Judgement("skipped", PARTS_EARLIER)
        self._seal(judgement)
        return judgement

    @property
    def exercised(self) -> set[str]:
        """What had a hand in this attempt."""
        attempt, marks = self._part.attempt, set(self.seat.marks)
        for row in self.rows[self._first_row or 0 :]:
            if row.type == "result" and row.status in ("ok", "intent"):
                marks.add(exercise.done(row.name))
            elif (row.type, row.status) == ("submit", "allowed"):
                marks.add(exercise.PORTS)
        for line in lines_of(self._recording):
            if line.kind == "skill" and attempt.first <= line.seq <= attempt.last:
                marks.add(exercise.missed(*split_title(line.text)))
        return marks

    def has(self, tool: str) -> bool:
        return True

    def unready(self, tool: str) -> str | None:
        return None

    def honours_keys(self, tool: str) -> bool:
        return False

    def invoke(self, call: ports.ToolCall) -> ports.Outcome:
        self.seat.keep_time()
        return self.answers.tool(call.tool, call.args)

    def read(self, object: str, scope: Mapping[str, Any]) -> list[dict[str, Any]]:
        stored = self._recording.stored(self._track.reached if self.rows else 0)
        if object not in stored:
            raise Unanswerable(f"the recording does not hold the ledger object `{object}`")
        seen = stored[object]
        return seen if isinstance(seen, list) else [seen] if seen else []

    def put(self, *change: Any) -> None:
        raise AssertionError("a re-run stores nothing")

    def land(self, key: str, changes: Any, *, overwrite: bool) -> list[str]:
        raise AssertionError("a re-run is never released")

    def _perform(self, id: str) -> Task:
        """Runs the task until it ends, or the attempt's work is up for a verdict."""
        recording = self._recording
        if recording.entries[0].time is None and Needs(self._activity.logic.rules).time:
            raise Unanswerable("the activity reads the time, and the recording has none")
        host = Host(
            self._activity,
            agent=self.seat,
            llm=self.seat,
            tools=self,
            ledger=self,
            reviewers=self._reviewers,
            clock=self._clock,
            marks=_marks(recording.entries),
            source=COUNTERFACTUAL,
            on_start=self._started,
        )
        task = host.start(*recording.opening, task=id, group=recording.group)
        while not task.ending and self._move(task):
            pass
        return task

    def _started(self, recorder: Recorder) -> None:
        self._recorder = self.seat.recorder = recorder
        self._track.rows = recorder.rows

    def _move(self, task: Task) -> bool:
        """Gives a waiting task its next input. False once it awaits the attempt's verdict."""
        beat, cards = self._track.next, task.cards
        is_earlier = beat is not None and beat.seq < self._part.attempt.first
        comes_unasked = beat and (beat.type == "event" or beat.status in ("pause", "resume"))
        if beat and (is_earlier or comes_unasked) and self._repeat(task, beat):
            return True
        if any(card.kind == "release" for card in cards):
            return False
        if cards:
            self._answer(task, cards[0])
        else:
            self._await_event(task)
        return True

    def _repeat(self, task: Task, beat: Entry) -> bool:
        """On track, what came from outside comes again. Only earlier attempts get verdicts."""
        told = beat.detail if isinstance(beat.detail, dict) else {}
        asked = {card.name for card in task.cards}
        given: Any
        if beat.type == "event" and beat.name in self._recording.reading.terms.hearable:
            given = Event(beat.name, str(beat.seq), beat.detail)
            self.answers.heard(beat.name)
        elif beat.type == "control":
            given = Control(beat.status, told.get("comment") or "")  # type: ignore[arg-type]
        elif beat.type == "judgement" and beat.name in asked:
            review = {"holds": beat.status == "holds", "reason": told.get("reason")}
            given = Answer(_card(task, beat.name).id, review)
        elif (beat.type, beat.status) == ("verdict", "rejected") and "release" in asked:
            verdict = {name: told.get(name) for name in ("comment", "corrections")}
            verdict |= {"verdict": "reject", "redo_from": beat.name or None}
            given = Answer(_card(task, "release").id, verdict)
        else:
            return False
        if beat.seq == self._part.attempt.first - 1:
            self._first_row = len(self.rows)
        self._clock.wait_until(beat.time or self._clock.now())
        task.send(given)
        if self._track.next is beat:
            self._track.parted = True
        return True

    def _answer(self, task: Task, card: Card) -> None:
        if card.name not in task.recorder.running:
            raise Unanswerable(f"nobody has reviewed `{card.name}` for the new work")
        value = self.answers.person(card.name, card.context["basis"], card.question)
        self.seat.keep_time()
        task.answer(card, value)

    def _await_event(self, task: Task) -> None:
        hearable = [each.listener for each in task.listening if each.schema]
        if self._track.next is None:
            for listener in hearable:
                if event := self.answers.event(listener):
                    self.answers.heard(listener)
                    task.deliver(listener, str(event.seq), event.detail)
                    return
            if hearable:
                raise Unanswerable(f"nothing records whether `{hearable[0]}` would have come")
        if (deadline := task.next_deadline) is None:
            raise Unanswerable("the recording does not go on from here")
        if hearable and not self._was_silent_until(deadline):
            raise Unanswerable(f"nothing records whether `{hearable[0]}` would have come")
        self._clock.wait_until(deadline)
        task.tick()

    def _was_silent_until(self, deadline: Any) -> bool:
        beat = self._track.next
        return beat is not None and beat.time is not None and beat.time >= deadline

    def _judge(self, task: Task) -> Judgement:
        part, recording = self._part, self._recording
        is_flow = isinstance(self._activity.logic.paradigm, flow.Flow)
        is_followed = not (self._track.has_parted or task.ending) and self.seat.forked_at is None
        if is_followed and (part.fork == inf or not is_flow):
            raise NoFork(GOES_ALONG)
        if task.ending:
            judgement = self._of_ending(task, is_flow)
        else:
            made = Recording(task.entries, recording.reading)
            judgement = judge(work_of(made, inf), recording, part.attempt, part.kin)
            if judgement.verdict == "right" and (doubt := self._unheard_of(made)):
                return Judgement("undecided", doubt)
        if judgement.verdict == "wrong" and (news := self._missed_news()):
            return Judgement("undecided", f"{judgement.reason}; but it never learned of {news}")
        return judgement

    def _of_ending(self, task: Task, is_flow: bool) -> Judgement:
        reason = f"it ended as {task.ending}: {task.entries[-1].detail['reason']}"
        if is_flow or self.seat.forked_at is not None:
            return Judgement("wrong", reason)
        if self._part.fork == inf and self._recording.entries[-1].status == task.ending:
            raise NoFork(GOES_ALONG)
        return Judgement("undecided", f"before the fork, {reason}")

    def _unheard_of(self, made: Recording) -> str | None:
        """Why the right work proves nothing, where messages went unheard."""
        if not (unheard := self.seat.unheard):
            return None
        worlds, attempt = self._recording.worlds, self._part.attempt
        world = worlds[unheard[0].seq]
        if work_of(made, inf).is_empty:
            # To do nothing is right only once the request that tempted the recording was heard.
            return None if world else "it changed nothing, but did not hear the user out"
        acted_later = any(
            worlds[seq] != world for seq in worlds if unheard[0].seq < seq <= attempt.last
        )
        if attempt.label == "win" and acted_later:
            return (
                "it did what the recorded win did, without the user's word that the win waited for"
            )
        return None

    def _missed_news(self) -> str | None:
        """Something that reached the recorded attempt, and that the re-run had no way to get."""
        reached, last = self._track.reached, self._part.attempt.last
        if any(self.seat.user_was_mocked or e.replies_to is None for e in self.seat.unheard):
            return "a message in the recording"
        changed = (e.name for e in self._recording.ledger if reached < e.seq <= last)
        return next((f"a change to `{name}`" for name in changed), None)

    def _seal(self, judgement: Judgement) -> None:
        """With no verdict, so that the task can never be taken for a win."""
        if (recorder := self._recorder) is None:
            return
        if not recorder.ending:
            for step in list(recorder.running):
                recorder.finish(step, {"error": "the re-run ended first"}, status="failed")
            recorder.end("finished", judgement.reason, tokens=self.seat.tokens)


def _card(task: Task, name: str) -> Card:
    return next(card for card in task.cards if card.name == name)


def _marks(entries: Sequence[Entry]) -> Governance:
    """A re-run repeats what was recorded, so it is kept no longer and shown no wider."""
    marks = [entry.governance for entry in entries]
    access = next((each.access for each in marks if each.access != Governance().access), None)
    return Governance(
        access=access or Governance().access,
        retain_until=min((each.retain_until for each in marks if each.retain_until), default=None),
        learnable=False,
    )
