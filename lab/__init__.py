"""Replay Lab: if we change this model, are the old wins still green and the old failures blocked?

Each name is imported on first use, which keeps `import lab` and `lab --help` quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lab import cmmn as cmmn
    from lab import dmn as dmn
    from lab import feel as feel
    from lab.activity import Activity as Activity
    from lab.api.activities import check as check
    from lab.api.activities import scaffold as scaffold
    from lab.api.datasets import import_traces as import_traces
    from lab.api.replays import diff as diff
    from lab.api.replays import explain as explain
    from lab.api.replays import replay as replay
    from lab.api.runs import simulate as simulate
    from lab.errors import LabError as LabError
    from lab.host import Recorder as Recorder
    from lab.memory import Dataset as Dataset
    from lab.memory import Entry as Entry
    from lab.workbench import GatePolicy as GatePolicy

_PACKAGES = ("cmmn", "dmn", "feel")
_NAMES = {
    "activity": ("Activity",),
    "api.activities": ("check", "scaffold"),
    "api.datasets": ("import_traces",),
    "api.runs": ("simulate",),
    "host": ("Recorder",),
    "api.replays": ("diff", "explain", "replay"),
    "errors": ("LabError",),
    "memory": ("Dataset", "Entry"),
    "workbench": ("GatePolicy",),
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"lab.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'lab' has no attribute {name!r}")
    return getattr(import_module(f"lab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_PACKAGES, *_HOMES]
