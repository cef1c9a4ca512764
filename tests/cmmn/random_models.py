"""Seeded random case models, as XML."""

import random
from dataclasses import dataclass, field
from xml.sax.saxutils import escape

NAMESPACE = "http://www.omg.org/spec/CMMN/20151109/MODEL"
WORK_EVENTS = ["complete"] * 8 + ["start", "manualStart", "enable", "disable", "exit", "fault"]


@dataclass
class Node:
    name: str
    tag: str
    children: list = field(default_factory=list)


def random_case(
    seed, *, conditions=("a", "b", "c"), request_steps=False, size=8, preconditions=None
):
    """A model of about `size` items, as bytes. It always settles, and is valid in an activity.

    Steps are named `t0`, `t1`...; stages `s`, milestones `m` and listeners `e` likewise.
    With `request_steps`, most tasks are asked for through their case file item, with ifParts
    drawn from `preconditions` (by default from `conditions`).
    """
    maker = _Maker(random.Random(seed), conditions, preconditions or conditions, request_steps)
    return maker.case(size).encode()


class _Maker:
    def __init__(self, rng, conditions, preconditions, request_steps):
        self.rng, self.request_steps = rng, request_steps
        self.conditions, self.preconditions = list(conditions), list(preconditions)
        self.nodes, self.sentries = [], []

    def chance(self, probability):
        return self.rng.random() < probability

    def case(self, size):
        root = Node("root", "casePlanModel")
        stages = [root]
        tags = ["task"] * 5 + ["humanTask", "stage", "stage", "milestone", "userEventListener"]
        for index in range(size):
            tag = self.rng.choice(tags) if index else "task"
            letter = {"stage": "s", "milestone": "m", "userEventListener": "e"}.get(tag, "t")
            node = Node(f"{letter}{sum(n.name[0] == letter for n in self.nodes)}", tag)
            self.rng.choice(stages).children.append(node)
            self.nodes.append(node)
            if tag == "stage":
                stages.append(node)
        body = self.contents(root)
        files = "".join(
            f'<caseFileItem id="file_{n.name}" name="{n.name}"/>'
            for n in self.nodes
            if n.name[0] == "t"
        )
        return (
            f'<definitions xmlns="{NAMESPACE}" targetNamespace="urn:random">\n<case id="case">\n'
            f"<caseFileModel>{files}</caseFileModel>\n"
            f'<casePlanModel id="root" name="root">\n{body}{"".join(self.sentries)}'
            "</casePlanModel>\n</case>\n</definitions>\n"
        )

    def contents(self, stage):
        items, table, definitions = "", "", ""
        for node in stage.children:
            inside, flags = self.controls(node)
            head = f'id="{node.name}" name="{node.name}" definitionRef="def_{node.name}"'
            if node.name[0] in "ts" and self.chance(0.08):
                table += f"<discretionaryItem {head}>{inside}</discretionaryItem>\n"
            else:
                items += f"<planItem {head}>{inside}</planItem>\n"
            body = self.contents(node) if node.tag == "stage" else ""
            definitions += f'<{node.tag} id="def_{node.name}"{flags}>{body}</{node.tag}>\n'
        return items + (table and f"<planningTable>{table}</planningTable>\n") + definitions

    def controls(self, node):
        """Only what waits for a command may repeat, so that no loop runs by itself."""
        kind = node.name[0]
        if kind == "e":
            return "", ""
        asked = kind == "t" and self.request_steps and self.chance(0.75)
        manual = kind != "m" and (asked or self.chance(0.45))
        blocking = kind == "t" and self.chance(0.85)
        rules = ""
        if (manual or blocking) and self.chance(0.7 if asked else 0.3):
            rules += self.rule("repetitionRule")
        if self.chance(0.2):
            rules += self.rule("requiredRule")
        if manual:
            rules += "<manualActivationRule/>"
        elif kind != "m" and "repetition" not in rules and self.chance(0.15):
            rules += self.rule("manualActivationRule")
        inside = rules and f"<itemControl>{rules}</itemControl>"
        for _ in range(self.rng.choice([1, 1, 1, 2] if asked else [0, 0, 1, 1, 2])):
            inside += self.criterion("entry", node if asked else None, "repetition" in rules)
        if kind != "m" and self.chance(0.15):
            inside += self.criterion("exit", None)
        if kind == "s":
            return inside, ' autoComplete="true"' if self.chance(0.3) else ""
        return inside, ' isBlocking="false"' if kind == "t" and not blocking else ""

    def rule(self, tag):
        condition = self.condition(self.conditions) if self.chance(0.3) else ""
        return f"<{tag}>{condition}</{tag}>"

    def condition(self, texts):
        return f"<condition>{escape(self.rng.choice(texts))}</condition>" if texts else ""

    def criterion(self, side, requested, repeats=False):
        parts, texts = "", self.preconditions if requested else self.conditions
        for _ in range(self.rng.choice([0, 0, 1] if requested else [not texts, 1, 1, 1, 2])):
            source = self.rng.choice(self.nodes)
            event = "occur" if source.name[0] in "me" else self.rng.choice(WORK_EVENTS)
            event = "complete" if repeats and event in ("start", "enable") else event
            parts += _on_part("planItemOnPart", source.name, event)
        if requested:
            parts += _on_part("caseFileItemOnPart", f"file_{requested.name}", "update")
        if texts and (not parts or self.chance(0.6 if requested else 0.3)):
            parts += f"<ifPart>{self.condition(texts)}</ifPart>"
        name = f"sentry{len(self.sentries)}"
        self.sentries.append(f'<sentry id="{name}">{parts}</sentry>\n')
        return f'<{side}Criterion sentryRef="{name}"/>'


def _on_part(tag, source, event):
    return f'<{tag} sourceRef="{source}"><standardEvent>{event}</standardEvent></{tag}>'
