"""The public activity: a package, and the increments that lead to its next version."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from lab.activity.package import Package
from lab.activity.skills import Skill, read_skills


class Activity(Package):
    """An activity: a contract, a case model or a flow, decisions, a manual and skills."""

    @cached_property
    def skills(self) -> Mapping[str, Skill]:
        """By name. A malformed skill raises a `LabError` that names the place."""
        return read_skills(self.files, self.origin)
