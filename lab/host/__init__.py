"""Runs tasks live through ports, and records them so that they replay."""

from lab.host.actions import (
    Command,
    Do,
    Drop,
    Judge,
    Listen,
    Say,
    Show,
    Submit,
    Turn,
    UseSkill,
    Withdraw,
    Write,
)
from lab.host.clocks import VirtualClock
from lab.host.context import Context
from lab.host.host import Host
from lab.host.inputs import Answer, Card, Control, Event, Message
from lab.host.models import LlmAgent
from lab.host.recorder import Recorder, Ruling
from lab.host.scripted import ScriptedAgent, ScriptedDesk
from lab.host.task import Task
from lab.host.terminal import TerminalDesk
from lab.host.timeline import Timeline
from lab.host.tools import Mock, ToolFailed, script_tool
from lab.host.workspace import Workspace

__all__ = [
    "Answer",
    "Card",
    "Command",
    "Context",
    "Control",
    "Do",
    "Drop",
    "Event",
    "Host",
    "Judge",
    "Listen",
    "LlmAgent",
    "Message",
    "Mock",
    "Recorder",
    "Ruling",
    "Say",
    "ScriptedAgent",
    "ScriptedDesk",
    "Show",
    "Submit",
    "Task",
    "TerminalDesk",
    "Timeline",
    "ToolFailed",
    "Turn",
    "UseSkill",
    "VirtualClock",
    "Withdraw",
    "Workspace",
    "Write",
    "script_tool",
]
