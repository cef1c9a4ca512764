"""CMMN 1.1: a reader, and one engine for the plain standard and for activities."""

from lab.cmmn.activity import ActivityCase
from lab.cmmn.document import SEMANTIC
from lab.cmmn.model import CaseModel, Criterion, Item, OnPart
from lab.cmmn.reader import load, parse
from lab.cmmn.timers import Duration, Timer, Trigger
from lab.cmmn.waiting import Prerequisites

__all__ = [
    "SEMANTIC",
    "ActivityCase",
    "CaseModel",
    "Criterion",
    "Duration",
    "Item",
    "OnPart",
    "Prerequisites",
    "Timer",
    "Trigger",
    "load",
    "parse",
]
