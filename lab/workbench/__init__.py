"""Replays recorded tasks against two models, scores them, and decides the gate."""

from lab.workbench.explanation import Explanation, explain
from lab.workbench.policy import Acceptance, GatePolicy
from lab.workbench.replaying import replay
from lab.workbench.result import Replay

__all__ = ["Acceptance", "Explanation", "GatePolicy", "Replay", "explain", "replay"]
