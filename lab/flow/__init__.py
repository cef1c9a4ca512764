"""Flows: activities whose next step is declared, and never chosen."""

from lab.flow.flow import Flow, parse
from lab.flow.format import json_schema
from lab.flow.model import Formula, Listener, Step
from lab.flow.state import Due, Progress, Wait

__all__ = ["Due", "Flow", "Formula", "Listener", "Progress", "Step", "Wait", "json_schema", "parse"]
