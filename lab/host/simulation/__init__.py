"""Seeded, synthetic tasks: the real host, run against the world that an activity declares."""

from lab.host.simulation.running import Staged, simulated_tasks
from lab.host.simulation.script import Script

__all__ = ["Script", "Staged", "simulated_tasks"]
