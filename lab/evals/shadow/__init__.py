"""Evals of skills. The model's actions are graded, and never carried out."""

from lab.evals.shadow.comparison import SkillComparison
from lab.evals.shadow.reading import read_suite
from lab.evals.shadow.results import Check, EvalResult, Trial
from lab.evals.shadow.running import evaluate
from lab.evals.shadow.skills import open_skill

__all__ = [
    "Check",
    "EvalResult",
    "SkillComparison",
    "Trial",
    "evaluate",
    "open_skill",
    "read_suite",
]
