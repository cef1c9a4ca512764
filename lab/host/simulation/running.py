"""Runs simulated tasks on the real host."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from typing import Any

from lab import feel
from lab.errors import InputError
from lab.host.clocks import VirtualClock
from lab.host.host import Host
from lab.host.recorder import Recorder
from lab.host.session import scope_of
from lab.host.simulation.cast import Cast, MockedModel
from lab.host.simulation.scene import Scene
from lab.host.simulation.script import Script
from lab.host.task import Task


class Staged:
    """One simulated task, ready to run. Any port of the host can be given in the cast's place.

    It has its own dice, clock and ledger, so it is the same however many others are run.
    """

    def __init__(self, script: Script, seed: int, serial: int, **ports: Any) -> None:
        declared, activity = script.declared, script.activity
        self.script = script
        self.scene = scene = Scene(script, seed, serial)
        self.clock = ports.pop("clock", None) or VirtualClock(
            declared.start + declared.every * (serial - 1)
        )
        self.cast = cast = Cast(scene, self.clock if isinstance(self.clock, VirtualClock) else None)
        model = MockedModel(cast, scene)
        criteria = activity.manifest.criteria.items()
        reviewers = {c.reviewer: model for n, c in criteria if c.reviewer and n in declared.llm}
        own: dict[str, Any] = {
            "agent": cast,
            "tools": cast,
            "llm": model,
            "reviewers": reviewers,
            "source": "synthetic",
        }
        self.host = Host(activity, clock=self.clock, on_start=self._follow, **own | ports)
        scope = scene.scope()
        self.data = script.record(declared.data, scope)
        self.message = str(script.evaluate(declared.message, scope) or "")
        self.ledger = {
            n: feel.to_json(script.evaluate(s, scope)) for n, s in declared.ledger.items()
        }
        # Versions that share a simulation get the same tasks, and so the same groups.
        self.group = f"{activity.name}-{script.digest[:6]}-{seed}-{serial}"
        version = hashlib.sha256(f"{activity.hash}{script.digest}".encode()).hexdigest()
        self.task = f"{version[:8]}-{seed}-{serial}"

    def missing_rows(self, data: Mapping[str, Any]) -> dict[str, Any]:
        """Its ledger, less the objects of which the host's already holds something for `data`."""
        activity = self.script.activity
        return {
            name: stored
            for name, stored in self.ledger.items()
            if name not in activity.manifest.ledger
            or not self.host.ledger.read(name, scope_of(activity, name, data))
        }

    def start(self) -> Task:
        try:
            return self.host.start(
                self.data, self.message, task=self.task, group=self.group, ledger=self.ledger
            )
        except InputError as error:
            if error.place.line:
                raise
            raise error.located(self.script.place, "the simulation") from None

    def run(self) -> Task:
        task = self.host.attend(self.start(), self.cast, self.cast)
        if task.ending == "released":
            self._complain(task.recorder)
        return task

    def _follow(self, recorder: Recorder) -> None:
        self.scene.recorder = recorder

    def _complain(self, recorder: Recorder) -> None:
        scene, scope = self.scene, self.scene.scope()
        for complaint in self.script.declared.complaints:
            if scene.holds(complaint.when, scope):
                corrections = self.script.record(complaint.corrections, scope) or None
                when = self.clock.now() + scene.lapse(complaint.takes)
                recorder.signal(
                    "failure", complaint.reason, by=complaint.by, corrections=corrections, time=when
                )
                return
