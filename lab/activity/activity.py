"""The public activity: a package, and the increments that lead to its next version."""

from __future__ import annotations

from lab.activity.package import Package


class Activity(Package):
    """An activity: a contract, a case model or a flow, decisions, a manual and skills."""
