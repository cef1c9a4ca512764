"""The agent's and the LLM's seats: the recording up to the fork, the tested model after it."""

from __future__ import annotations

import posixpath
from collections import deque
from collections.abc import Mapping
from typing import Any

from lab.activity.skills import SKILL_FILE
from lab.evals.rerun.answers import Answers, Unanswerable
from lab.evals.rerun.following import action_for
from lab.evals.rerun.recording import Attempt, Recording
from lab.evals.rerun.talk import Line, lines_of
from lab.evals.rerun.track import Track
from lab.evals.rerun.values import words_of
from lab.host import Context, Recorder, Say, Turn, UseSkill, VirtualClock, ports
from lab.host.actions import Action
from lab.workbench import exercise

GOES_ALONG = "the activity goes along with the whole recording"
PARTS_EARLIER = "the activity parts from the recording in an earlier attempt"


class NoFork(Exception):
    """The re-run has nothing to say of this attempt."""


class Seat:
    """Both a `ports.Agent` and a `ports.Model`."""

    recorder: Recorder

    def __init__(
        self,
        recording: Recording,
        attempt: Attempt,
        fork: float,
        tested: Any,
        track: Track,
        answers: Answers,
        clock: VirtualClock,
    ) -> None:
        """From the entry `fork` on, or from where the re-run parts, `tested` does the work."""
        self.name: str | None = tested and tested.name
        self._recording, self._attempt, self._tested = recording, attempt, tested
        self._track, self._answers, self._clock = track, answers, clock
        self._lines = deque(lines_of(recording))
        opening = next((line.seq for line in self._lines if line.kind == "message"), 0)
        # A greeting comes before the user has asked for anything.
        self._fork = max(fork, opening) if recording.is_imported else fork
        self._offered: int | None = None
        self._said: str | None = None
        self.forked_at: float | None = None
        self.marks: set[str] = set()
        self.tokens = 0
        self.user_was_mocked = False

    @property
    def unheard(self) -> list[Line]:
        """The attempt's messages that the re-run has not been given."""
        return [e for e in self._lines if e.kind == "message" and e.seq <= self._attempt.last]

    def decide(self, context: Context) -> Turn | Action:
        if self.forked_at is None and (action := self._follow()):
            return action
        self._take_over()
        self._converse()
        self.marks.add(exercise.AGENT)
        self.marks.update(exercise.loaded(*split_title(title)) for title in context.loaded)
        decided = self._tested.decide(context)
        turn = decided if isinstance(decided, Turn) else Turn((decided,))
        self.tokens += turn.tokens
        last = turn.actions[-1] if turn.actions else None
        self._said = words_of(last.text) if isinstance(last, Say) else None
        self.keep_time()
        return turn

    def reply(self, about: str, prompt: str, schema: Mapping[str, Any]) -> ports.Reply:
        beat = self._track.next
        result = beat and next(
            (r for r in self._recording.results.values() if r.seq >= beat.seq and r.name == about),
            None,
        )
        self.keep_time()
        if self.forked_at is None and result and (result.ref or 0) < self._fork:
            failed = str((result.detail or {}).get("error")) if result.status != "ok" else ""
            return ports.Reply(result.detail, error=failed)
        self._take_over()
        reply: ports.Reply = self._tested.reply(about, prompt, schema)
        self.tokens += reply.tokens
        return reply

    def keep_time(self) -> None:
        """On track, each thing happens when it did."""
        if (beat := self._track.next) and beat.time and beat.type not in ("event", "verdict"):
            self._clock.wait_until(beat.time)

    def _follow(self) -> Action | None:
        track = self._track
        while not track.parted:
            reached = track.reached
            if self._lines and (line := self._lines[0]).seq < reached and not track.parted:
                if line.kind != "message" and line.seq >= self._fork:
                    return None
                if action := self._replay(self._lines.popleft()):
                    return action
            elif (beat := track.next) is None or beat.seq > self._attempt.last:
                break
            elif beat.seq >= self._fork and beat.type != "control":
                return None
            elif beat.seq != self._offered and (action := action_for(beat, self._recording)):
                self._offered = beat.seq
                self.keep_time()
                return action
            elif not track.skip():
                # The host turned it down, or it is not an agent's doing.
                track.parted = beat.type != "control" or beat.seq < self._attempt.last
                break
        if not track.parted and self._fork > self._attempt.last:
            raise NoFork(GOES_ALONG)
        return None

    def _replay(self, line: Line) -> Action | None:
        if line.kind == "message":
            self._deliver(line.text)
            return None
        if line.kind == "words":
            return Say(line.text)
        name, _, reference = line.text.partition("/")
        skill = self._recording.reading.activity.skills.get(name)
        return (
            UseSkill(name, reference)
            if skill and (reference or SKILL_FILE) in skill.files
            else None
        )

    def _take_over(self) -> None:
        if self.forked_at is None:
            if self._track.reached < self._attempt.first:
                raise NoFork(PARTS_EARLIER)
            self.forked_at = min([self._track.reached, *(e.seq for e in list(self._lines)[:1])])
        if self._tested is None:
            raise Unanswerable("it needs an LLM, and no model is named")

    def _converse(self) -> None:
        """Gives the agent a recorded message only where the same thing led up to it."""
        said, self._said = self._said, None
        while unheard := self.unheard:
            line = unheard[0]
            is_due = self._track.reached > line.seq and not self._track.parted
            is_reply = said is not None and said == line.replies_to
            if is_reply and self._answers.world == self._recording.worlds[line.seq]:
                said = None
            elif not (is_due and line.replies_to is None):
                break
            while self._lines.popleft() is not line:
                pass
            self._deliver(line.text)
        if said is not None and unheard and self._recording.is_imported:
            in_passing = (e for e in self._lines if e.kind == "words" and e.seq < unheard[0].seq)
            if said == unheard[0].replies_to or said not in (words_of(e.text) for e in in_passing):
                self._deliver(self._answers.user(said))
                self.user_was_mocked = True

    def _deliver(self, text: str) -> None:
        by = "user" if self._recording.is_imported else "owner"
        self.recorder.note("message", "", {"by": by, "text": text})


def split_title(title: str) -> tuple[str, str]:
    """The skill and the file that the host's title for something loaded stands for."""
    name, _, reference = title.partition("/")
    return name, posixpath.normpath(reference or SKILL_FILE)
