"""The two kinds of logic that Signavio keeps in extension elements."""

from __future__ import annotations

from dataclasses import dataclass

from lab.dmn.document import text_of
from lab.dmn.formulas import Formulas
from lab.feel import tree
from lab.xmlfile import Element

_AGGREGATES = {
    "SUM": "sum",
    "MIN": "min",
    "MAX": "max",
    "COUNT": "count",
    "ALLTRUE": "all",
    "ANYTRUE": "any",
}


@dataclass(frozen=True)
class Loop:
    """A decision that takes another decision once for each item of a list."""

    xml: Element
    iterator: str
    """The id of the input that holds each item in turn."""
    decision: str

    def logic(self, service: str, formulas: Formulas) -> tree.Node:
        written = self.xml.find("{*}iterationExpression")
        if (source := formulas.expression(written, text=text_of(written))) is None:
            raise formulas.fault("nothing is given to iterate over", self.xml)
        step = tree.Call(tree.Name(service), (tree.Name("each"),))
        results = tree.For((tree.Iteration("each", source.node),), step)
        aggregation = text_of(self.xml.find("{*}aggregationFunction")).strip()
        if aggregation == "COLLECT":
            return results
        if aggregation not in _AGGREGATES:
            raise formulas.fault(f"the aggregation `{aggregation}` is not supported", self.xml)
        return tree.Call(tree.Name(_AGGREGATES[aggregation]), (results,))


def loop(decision: Element) -> Loop | None:
    xml = decision.find("{*}extensionElements/{*}MultiInstanceDecisionLogic")
    if xml is None:
        return None
    iterator, top = (
        text_of(xml.find(f"{{*}}{n}")) for n in ("iteratorShapeId", "topLevelDecisionId")
    )
    return Loop(xml, f"#{iterator.strip()}", f"#{top.strip()}")


def linked_service(knowledge: Element) -> Element | None:
    """The service that a knowledge model stands for, where one diagram is linked into another."""
    pointer = knowledge.find("{*}extensionElements/{*}referencedService")
    if pointer is None:
        return None
    services = knowledge.getroottree().iterfind("{*}extensionElements/{*}decisionService")
    return next((xml for xml in services if f"#{xml.get('id')}" == pointer.get("href")), None)
