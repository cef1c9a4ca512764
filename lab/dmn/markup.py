"""Refuses the slips of hand-written XML that a reader would pass over, to another result.

Tools add markup of their own, so an unknown name is refused only in a table or as a near miss.
"""

from __future__ import annotations

from difflib import get_close_matches
from functools import lru_cache

from lab.errors import ModelError, Place
from lab.xmlfile import Element


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_HOLD_TEXT = _words("""
    literalExpression inputExpression inputEntry outputEntry defaultOutputEntry inputValues
    outputValues allowedValues typeConstraint
""")
_LOGIC = _HOLD_TEXT | _words("""
    text decision decisionTable input output rule variable inputData import
    businessKnowledgeModel encapsulatedLogic formalParameter functionDefinition invocation
    binding parameter context contextEntry relation column row list conditional if then else
    filter match for in return some every satisfies decisionService outputDecision inputDecision
    encapsulatedDecision itemDefinition itemComponent typeRef functionItem parameters
    informationRequirement requiredInput requiredDecision knowledgeRequirement requiredKnowledge
""")
_NOTES = _words("""
    description extensionElements annotation annotationEntry textAnnotation question
    allowedAnswers authorityRequirement knowledgeSource decisionMaker decisionOwner
    importedValues typeDefinition
""")
_ATTRIBUTES = _words("""
    id name label href typeRef outputTypeRef hitPolicy aggregation isCollection kind
    expressionLanguage typeLanguage iteratorVariable locationURI importType namespace isComplete
""")


def check_markup(root: Element, file: str) -> None:
    own = str(root.tag).rpartition("}")[0]
    pending = [(xml, False) for xml in root.iterchildren("*", reversed=True)]
    while pending:
        xml, in_table = pending.pop()
        namespace, _, name = str(xml.tag).rpartition("}")
        if slip := _slip(xml, name, in_table) if namespace == own else _astray(namespace, name):
            raise ModelError(slip[0], Place(file, xml.sourceline), slip[1])
        if namespace == own and name in _LOGIC and len(xml):
            in_table = in_table or name == "decisionTable"
            pending += [(inner, in_table) for inner in xml.iterchildren("*", reversed=True)]


def _slip(xml: Element, name: str, in_table: bool) -> tuple[str, str] | None:
    if name not in _LOGIC:
        if name in _NOTES or not ((meant := _meant(name, _LOGIC)) or in_table):
            return None
        help = f"did you mean `<{meant}>`?" if meant else "remove it"
        return f"DMN has no element `<{name}>` here", help
    if name in _HOLD_TEXT and xml.text and xml.text.strip():
        return f"`<{name}>` holds bare text", f"write `<text>{xml.text.strip()}</text>`"
    for key in map(str, xml.keys()):
        if key not in _ATTRIBUTES and (meant := _meant(key, _ATTRIBUTES)):
            return f"`<{name}>` has no attribute `{key}`", f"did you mean `{meant}`?"
    return None


def _astray(namespace: str, name: str) -> tuple[str, str] | None:
    """An element pasted from a file with another prefix or version."""
    if name in _LOGIC and (not namespace or "omg.org/spec/dmn/" in namespace.lower()):
        help = "give it the prefix that `<definitions>` has, and no `xmlns` of its own"
        return f"`<{name}>` is not in the model's namespace", help
    return None


@lru_cache(maxsize=256)
def _meant(name: str, known: frozenset[str]) -> str | None:
    by_folded = {word.casefold(): word for word in known}
    close = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.8)
    return by_folded[close[0]] if close and not name.startswith("{") else None
