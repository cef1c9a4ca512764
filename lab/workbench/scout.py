"""Follows a task only as far as its view, for watchers whose leader has gone ahead."""

from __future__ import annotations

from lab.paradigm import Command
from lab.workbench.findings import SUBMISSION
from lab.workbench.follower import Follower


class Scout(Follower):
    __slots__ = ()

    def apply(self, command: Command) -> None:
        return None

    def close_attempt(self) -> None:
        self.close_marks()

    def on_request(self, step: str, status: str, args: str | None) -> None:
        self.view.ask(args)
        self.watch(step, status if status in ("refused", "failed") else "allowed")
        self.view.settle_request(None if status == "refused" else step)
        if status == "unanswered":
            self.finish(step, "uncertain", None)

    on_plain_request = on_refused = on_failed = on_request

    def on_submit(self, name: str, status: str, detail: str | None) -> None:
        self.watch(SUBMISSION, status)
