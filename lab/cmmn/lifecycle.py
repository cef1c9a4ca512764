"""The three lifecycles of CMMN 1.1. The engine makes no transition that is not listed here."""

from __future__ import annotations

from typing import NamedTuple

NONE = "none"
AVAILABLE = "available"
ENABLED = "enabled"
DISABLED = "disabled"
ACTIVE = "active"
SUSPENDED = "suspended"
FAILED = "failed"
COMPLETED = "completed"
TERMINATED = "terminated"
CLOSED = "closed"
AS_BEFORE = "as before"

OPEN = (AVAILABLE, ENABLED, DISABLED, ACTIVE, SUSPENDED, FAILED)
ENDED = (COMPLETED, TERMINATED, CLOSED)
SETTLED = (DISABLED, COMPLETED, TERMINATED, FAILED)


class Edge(NamedTuple):
    sources: tuple[str, ...]
    target: str


_AT_REST = (COMPLETED, TERMINATED, FAILED, SUSPENDED)
_CASE = {
    "create": Edge((NONE,), ACTIVE),
    "suspend": Edge((ACTIVE,), SUSPENDED),
    "terminate": Edge((ACTIVE,), TERMINATED),
    "complete": Edge((ACTIVE,), COMPLETED),
    "fault": Edge((ACTIVE,), FAILED),
    "reactivate": Edge(_AT_REST, ACTIVE),
    "close": Edge(_AT_REST, CLOSED),
}
_WORK = {
    "create": Edge((NONE,), AVAILABLE),
    "enable": Edge((AVAILABLE,), ENABLED),
    "start": Edge((AVAILABLE,), ACTIVE),
    "manualStart": Edge((ENABLED,), ACTIVE),
    "disable": Edge((ENABLED,), DISABLED),
    "reenable": Edge((DISABLED,), ENABLED),
    "suspend": Edge((ACTIVE,), SUSPENDED),
    "resume": Edge((SUSPENDED,), ACTIVE),
    "fault": Edge((ACTIVE,), FAILED),
    "reactivate": Edge((FAILED,), ACTIVE),
    "complete": Edge((ACTIVE,), COMPLETED),
    "terminate": Edge((ACTIVE,), TERMINATED),
    "exit": Edge(OPEN, TERMINATED),
    "parentSuspend": Edge((AVAILABLE, ENABLED, DISABLED, ACTIVE), SUSPENDED),
    "parentResume": Edge((SUSPENDED,), AS_BEFORE),
}
_OCCURRENCE = {
    "create": Edge((NONE,), AVAILABLE),
    "occur": Edge((AVAILABLE,), COMPLETED),
    "suspend": Edge((AVAILABLE,), SUSPENDED),
    "resume": Edge((SUSPENDED,), AVAILABLE),
    "terminate": Edge((AVAILABLE,), TERMINATED),
    "parentTerminate": Edge((AVAILABLE, SUSPENDED), TERMINATED),
}
LIFECYCLES = {
    "case": _CASE,
    "stage": _WORK,
    "task": _WORK,
    "milestone": _OCCURRENCE,
    "listener": _OCCURRENCE,
}

STANDARD_EVENTS = tuple(sorted({*_CASE, *_WORK, *_OCCURRENCE} - {"parentTerminate"}))
"""What an onPart can listen to."""
FILE_EVENTS = (
    *("create", "update", "replace", "delete"),
    *("addChild", "removeChild", "addReference", "removeReference"),
)
