"""Follows how far a re-run is still doing what the recording did."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from math import inf

from lab.evals.rerun.recording import Recording
from lab.evals.rerun.values import key_of
from lab.host.transcript import entry_of
from lab.memory import Entry, Row

_BEATS = {
    **dict.fromkeys(("request", "call"), "request"),
    **dict.fromkeys(("result", "answer"), "result"),
    **{name: name for name in ("write", "drop", "event", "command", "judgement")},
    **{name: name for name in ("submit", "verdict", "control")},
}


class Track:
    """A beat is an entry that moves the engine. A re-run is on track while its beats match."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._beats = [entry for entry in recording.entries if entry.type in _BEATS]
        self._at = self._read = 0
        self._decided = recording.reading.terms.engine.conclusions
        self.rows: Sequence[Row] = ()
        """The re-run's own entries."""
        self.parted = False

    @property
    def next(self) -> Entry | None:
        """The recording's next beat, while the re-run is on track."""
        self._catch_up()
        return None if self.parted or self._at == len(self._beats) else self._beats[self._at]

    @property
    def reached(self) -> float:
        """The seq of the first beat that the re-run has not matched."""
        self._catch_up()
        return self._beats[self._at].seq if self._at < len(self._beats) else inf

    @property
    def has_parted(self) -> bool:
        self._catch_up()
        return self.parted

    def skip(self) -> bool:
        """Passes over the next beat, if the task is the same without it."""
        beat = self._beats[self._at]
        result = self._recording.results.get(beat.seq)
        if result and result.status == "failed":
            self._beats.remove(result)
        elif beat.status not in ("refused", "pause", "resume"):
            return False
        self._at += 1
        return True

    def _catch_up(self) -> None:
        fresh, self._read = self.rows[self._read :], len(self.rows)
        for row in fresh:
            if self.parted or row.type not in _BEATS:
                continue
            if self._at == len(self._beats):
                self.parted = True
            elif self._sense(entry := entry_of(row)) == self._sense(self._beats[self._at]):
                self._at += 1
            else:
                # A refusal of what failed anyway changes nothing.
                is_same_step = entry.name == self._beats[self._at].name
                self.parted = not (entry.status == "refused" and is_same_step and self.skip())

    def _sense(self, entry: Entry) -> Hashable:
        kind, status = _BEATS[entry.type], "ok" if entry.status == "intent" else entry.status
        detail: Hashable = None
        if kind == "request":
            detail = self._recording.reading.call(entry.name, entry.detail)
        elif kind == "write" or (kind == "result" and entry.name in self._decided):
            detail = key_of(entry.detail)
        elif kind == "submit" and status == "allowed":
            detail = key_of((entry.detail or {}).get("ports") or {})
        return kind, entry.name, status, detail
