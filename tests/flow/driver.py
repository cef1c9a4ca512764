from pathlib import Path

from lab import flow
from lab.paradigm import Command

MONTH_END = (Path(__file__).parent / "month_end.toml").read_text(encoding="utf-8")


def parse(text):
    return flow.parse(text.encode(), "flow.toml")


def edited(old, new):
    assert old in MONTH_END
    return parse(MONTH_END.replace(old, new, 1))


class Task:
    """Drives a flow. Every condition holds, except those whose text is in `false`."""

    def __init__(self, model=None, false=("small",)):
        self.flow = model or parse(MONTH_END)
        self.false, self.asked, self.state = set(false), [], self.flow.initial
        self.do("begin")

    def ask(self, condition):
        self.asked.append(condition.text)
        return condition.text not in self.false

    def do(self, verb, target=""):
        stale = frozenset(self.flow.conditions if verb == "recheck" else ())
        move = self.flow.step(self.state, Command(verb, target, stale), self.ask)
        self.state = move.state
        return move.refusal

    def run(self, *steps, result="succeed"):
        for step in steps:
            assert self.do("request", step) is None
            assert self.do(result, step) is None
        return self

    @property
    def progress(self):
        return self.flow.progress(self.state)

    @property
    def due(self):
        return [due.step for due in self.progress.next]
