"""The shared engine: one task's view, paradigm, criteria and release. No I/O, clock or LLM."""

from lab.engine.backward import Outlook, outlook
from lab.engine.compiled import Engine, Objection
from lab.engine.guards import Evaluation, Trace
from lab.engine.task import TaskRun
from lab.engine.view import TaskView, final_view, observe

__all__ = [
    "Engine",
    "Evaluation",
    "Objection",
    "Outlook",
    "TaskRun",
    "TaskView",
    "Trace",
    "final_view",
    "observe",
    "outlook",
]
