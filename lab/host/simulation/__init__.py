"""Seeded, synthetic tasks: the real host, run against the world that an activity declares."""

from lab.host.simulation.running import Staged
from lab.host.simulation.script import Script

__all__ = ["Script", "Staged"]
