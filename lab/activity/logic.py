"""Reads an activity's files into the logic that the engine runs, and checks every name in it."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from lab import cmmn, dmn, feel, flow
from lab.activity.folder import FLOW, MANIFEST, UNHASHED
from lab.activity.manifest import Criterion, Manifest
from lab.activity.rules import Rule, computed_rule, describe, judged_rule, refuse_cycles, rules_of
from lab.errors import ExpressionError, ModelError, Place, did_you_mean
from lab.paradigm import Condition, Paradigm
from lab.tomlfile import parse_toml, place_of
from lab.xmlfile import parse_xml

VIEW_NAMES = ("input", "args", "results", "log")
ITEM_FIELDS = {"results": ("step", "input", "output")}


@dataclass(frozen=True, slots=True, eq=False)
class Logic:
    manifest: Manifest
    paradigm: Paradigm
    paradigm_file: str
    models: Mapping[str, dmn.Model]
    """The DMN models by file."""
    decisions: Mapping[str, dmn.Decision]
    names: frozenset[str]
    """What the task view holds."""
    conditions: Mapping[Condition, tuple[Rule, ...]]
    criteria: Mapping[str, Rule]
    """L1 to L4. An L5 criterion is the owner's verdict itself."""
    conclusions: Mapping[str, Rule]
    """For each step that a decision performs."""
    choices: Mapping[str, Rule]
    payloads: Mapping[str, Rule]
    evidence: Mapping[str, feel.Expression]
    """The condition of each L3 criterion, which also reads its tool's `output`."""

    @property
    def live_reads(self) -> set[feel.Path]:
        """What is read only while a task runs, and so never in replay."""
        expressions = list(self.evidence.values())
        if isinstance(paradigm := self.paradigm, flow.Flow):
            mappings = [m for step in paradigm.steps.values() for m in (step.inputs, step.outputs)]
            expressions += [f.expression for m in (*mappings, paradigm.ports) for f in m.values()]
        return {path for expression in expressions for path in expression.reads}

    @property
    def rules(self) -> Iterator[Rule]:
        for rules in self.conditions.values():
            yield from rules
        for table in (self.criteria, self.conclusions, self.choices, self.payloads):
            yield from table.values()

    @property
    def tables(self) -> list[dmn.Table]:
        """Each table once, though several decisions may share it through a knowledge model."""
        return list(
            dict.fromkeys(t for decision in self.decisions.values() for t in decision.tables)
        )

    @property
    def steps(self) -> list[str]:
        return [name for name, element in self.paradigm.elements.items() if element.is_step]


def read_logic(files: Mapping[str, bytes], origin: str) -> Logic:
    """`origin` is the folder's name as errors should give it."""
    return _Reader(files, origin).read()


class _Reader:
    def __init__(self, files: Mapping[str, bytes], origin: str) -> None:
        self.files = {name: data for name, data in files.items() if name not in UNHASHED}
        self.origin = origin
        self.manifest = parse_toml(files[MANIFEST], self.shown(MANIFEST), Manifest, ModelError)
        self.manifest_text = files[MANIFEST].decode("utf-8-sig")
        self.decisions: dict[str, dmn.Decision] = {}
        self.names = frozenset(VIEW_NAMES) | self.domains()

    def read(self) -> Logic:
        models = self.read_decisions()
        file, paradigm = self.read_paradigm()
        conditions = {
            condition: rules_of(condition, self.decisions) for condition in paradigm.conditions
        }
        for condition in conditions:
            if condition.expression:
                self.check(condition.expression, condition.role, condition.owner, condition.place)
        for formula in paradigm.expressions if isinstance(paradigm, flow.Flow) else ():
            self.check_names(formula.expression, formula.description, formula.place, formula.locals)
        ports = self.manifest.ports.items()
        return Logic(
            self.manifest,
            paradigm,
            file,
            models,
            self.decisions,
            self.names,
            conditions,
            criteria={
                name: self.criterion(name, criterion)
                for name, criterion in self.manifest.criteria.items()
                if criterion.level != "L5"
            },
            evidence={
                name: self.evidence(name, criterion.condition)
                for name, criterion in self.manifest.criteria.items()
                if criterion.level == "L3" and criterion.condition
            },
            conclusions=dict(self.conclusions(paradigm)),
            choices={
                n: self.rule("choice", n, p.when, "ports", n, "when") for n, p in ports if p.when
            },
            payloads={
                n: self.rule("payload", n, p.value, "ports", n, "value")
                for n, p in ports
                if p.value
            },
        )

    def shown(self, name: str) -> str:
        return posixpath.join(self.origin, name)

    def place(self, *keys: str) -> Place:
        return place_of(self.manifest_text, self.shown(MANIFEST), keys)

    def top_level(self, suffix: str) -> list[str]:
        return [
            name for name in sorted(self.files) if "/" not in name and name.lower().endswith(suffix)
        ]

    def domains(self) -> set[str]:
        for name in self.manifest.ledger:
            if (domain := name.partition(".")[0]) in VIEW_NAMES:
                message = f"`{domain}` is a name of the task view, so it cannot be a ledger domain"
                raise ModelError(message, self.place("ledger", name))
        return {name.partition(".")[0] for name in self.manifest.ledger}

    def read_decisions(self) -> dict[str, dmn.Model]:
        names = self.top_level(".dmn")
        given = self.names
        # A decision may read one in another file, so every name is needed before any is parsed.
        for name in names:
            root = parse_xml(self.files[name], self.shown(name))
            self.names |= {
                decision.get("name", "") for decision in root.iterchildren("{*}decision")
            }
        models = {
            name: dmn.parse(
                self.files[name],
                self.shown(name),
                names=self.names,
                read=partial(self.imported, name),
                siblings=names,
            )
            for name in names
        }
        for model in models.values():
            for name, decision in model.decisions.items():
                if name in given or name in self.decisions:
                    raise ModelError(
                        f"the name `{name}` is taken already", decision.place, "rename the decision"
                    )
                self.decisions[name] = decision
        self.names = given | self.decisions.keys()
        for model in models.values():
            model.check_names(self.names, ITEM_FIELDS)
        for decision in self.decisions.values():
            for root_name in sorted({path[0] for path in decision.reads} - self.names - {feel.NOW}):
                raise ModelError(
                    f"the decision `{decision.name}` reads `{root_name}`, "
                    "which the task view does not hold",
                    decision.place,
                    did_you_mean(root_name, self.names)
                    or f"it holds {', '.join(sorted(self.names))}",
                )
        refuse_cycles(self.decisions)
        return models

    def imported(self, importer: str, name: str) -> bytes:
        if (data := self.files.get(posixpath.normpath(name))) is None:
            raise ModelError(
                f"the import `{name}` is not in the activity", Place(self.shown(importer))
            )
        return data

    def read_paradigm(self) -> tuple[str, Paradigm]:
        found = self.top_level(".cmmn") + [FLOW] * (FLOW in self.files)
        if len(found) != 1:
            raise ModelError(
                f"an activity has one `.cmmn` file or a `{FLOW}`; "
                f"this has {' and '.join(found) or 'neither'}",
                Place(self.origin),
            )
        data, shown = self.files[found[0]], self.shown(found[0])
        if found[0] == FLOW:
            return FLOW, flow.parse(data, shown, names=self.names)
        return found[0], cmmn.ActivityCase(cmmn.parse(data, shown, names=self.names))

    def criterion(self, name: str, criterion: Criterion) -> Rule:
        if criterion.is_computed and criterion.condition:
            return self.rule("criterion", name, criterion.condition, "criteria", name, "condition")
        terms = (criterion.level, criterion.condition, criterion.tool, criterion.reviewer)
        return judged_rule(
            "criterion", name, criterion.text, self.place("criteria", name), name, terms
        )

    def conclusions(self, paradigm: Paradigm) -> Iterator[tuple[str, Rule]]:
        for step, element in paradigm.elements.items():
            card = self.manifest.cards.get(step) if element.kind == "human" else None
            name = card.decided_by if card else element.decision
            if name is None:
                continue
            place = self.place("cards", step, "decided_by") if card else element.place
            if name not in self.decisions:
                message = f"the step `{step}` names the decision `{name}`, which no `.dmn` file has"
                raise ModelError(message, place, did_you_mean(name, self.decisions))
            expression = feel.parse(f"`{name}`", names=self.names)
            yield step, computed_rule("conclusion", step, expression, place, self.decisions)

    def evidence(self, name: str, text: str) -> feel.Expression:
        place, title = self.place("criteria", name, "condition"), describe("criterion", name)
        expression = self.parse(text, title, place, ("output",))
        self.check_names(expression, title, place, ("output",))
        return expression

    def rule(self, role: str, owner: str, text: str, *keys: str) -> Rule:
        place = self.place(*keys)
        expression = self.parse(text, describe(role, owner), place)
        self.check(expression, role, owner, place)
        return computed_rule(role, owner, expression, place, self.decisions)

    def parse(
        self, text: str, title: str, place: Place, local: Iterable[str] = ()
    ) -> feel.Expression:
        try:
            return feel.parse(text, names=self.names.union(local))
        except ExpressionError as error:
            raise error.located(place, title) from None

    def check_names(
        self, expression: feel.Expression, title: str, place: Place, local: Iterable[str] = ()
    ) -> None:
        try:
            expression.check_names(self.names.union(local), item_fields=ITEM_FIELDS)
        except ExpressionError as error:
            raise error.located(place, title) from None

    def check(self, expression: feel.Expression, role: str, owner: str, place: Place) -> None:
        self.check_names(expression, describe(role, owner), place)
        if role != "precondition" and any(path[0] == "args" for path in expression.reads):
            raise ExpressionError(
                f"`args` is read in {describe(role, owner)}, where no step is being asked for",
                Place(place.file, place.line, place.within, expression.text),
                'read an earlier step\'s arguments as `results[step = "..."][-1].input`',
            )
