"""An activity on disk: contract, models, manual and skills; its review, increments and diffs."""

from lab.activity.activity import Activity
from lab.activity.logic import Logic
from lab.activity.rules import Rule

__all__ = ["Activity", "Logic", "Rule"]
