"""Counterfactual re-runs: follows a recording to a fork, then lets an agent go on."""

from lab.evals.rerun.choosing import Plan
from lab.evals.rerun.result import Rerun
from lab.evals.rerun.running import run

__all__ = ["Plan", "Rerun", "run"]
