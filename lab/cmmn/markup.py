"""Which markup a case file may hold. Whatever could change behaviour and is not run is refused."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lab.errors import ModelError, Place, did_you_mean
from lab.xmlfile import Element

NAMESPACES = (
    "http://www.omg.org/spec/CMMN/20151109/MODEL",
    "http://www.omg.org/spec/CMMN/20131201/MODEL",
)
TASKS = ("task", "humanTask", "processTask", "caseTask", "decisionTask")
LISTENERS = ("eventListener", "userEventListener", "timerEventListener")
DEFINITIONS = (*TASKS, *LISTENERS, "milestone", "stage", "planFragment")

_MANY = " ".join(f"{tag}*" for tag in DEFINITIONS)
_STAGE = f"defaultControl planItem* sentry* planningTable exitCriterion* {_MANY}"
_STAGE += " @autoComplete @exitCriteriaRefs"
_TASK = "defaultControl input* output* inputs* outputs* @isBlocking"
_ITEM = "itemControl entryCriterion* exitCriterion* @definitionRef"
_ITEM += " @entryCriteriaRefs @exitCriteriaRefs"
_TABLE_ITEM = "@applicabilityRuleRefs @authorizedRoleRefs"
_CONTROL = "repetitionRule requiredRule manualActivationRule"
_RULE = "condition @contextRef"
_EVENT = "standardEvent @sourceRef"
# Children (`*`: may repeat) and `@`attributes. Elements that are not keys are not looked into.
_GRAMMAR = {
    "definitions": "import* caseFileItemDefinition* case* process* decision* relationship*"
    " association* textAnnotation* @targetNamespace @expressionLanguage @exporter"
    " @exporterVersion @author @creationDate",
    "case": "caseFileModel casePlanModel caseRoles* input* output*",
    "casePlanModel": _STAGE,
    "stage": _STAGE,
    "planFragment": "defaultControl planItem* sentry*",
    "task": _TASK,
    "humanTask": f"{_TASK} planningTable @performerRef",
    **{
        f"{kind}Task": f"{_TASK} parameterMapping* {kind}RefExpression @{kind}Ref"
        for kind in ("process", "case", "decision")
    },
    "milestone": "defaultControl",
    "eventListener": "defaultControl",
    "userEventListener": "defaultControl @authorizedRoleRefs",
    "timerEventListener": "defaultControl timerExpression planItemStartTrigger"
    " caseFileItemStartTrigger",
    "planItemStartTrigger": _EVENT,
    "caseFileItemStartTrigger": _EVENT,
    "planItem": _ITEM,
    "discretionaryItem": f"{_ITEM} {_TABLE_ITEM}",
    "planningTable": f"discretionaryItem* planningTable* applicabilityRule* {_TABLE_ITEM}",
    "itemControl": _CONTROL,
    "defaultControl": _CONTROL,
    **dict.fromkeys([*_CONTROL.split(), "applicabilityRule", "ifPart"], _RULE),
    "entryCriterion": "@sentryRef",
    "exitCriterion": "@sentryRef",
    "sentry": "planItemOnPart* caseFileItemOnPart* ifPart",
    "planItemOnPart": f"{_EVENT} @exitCriterionRef @sentryRef",
    "caseFileItemOnPart": _EVENT,
    "condition": "body @language",
    "timerExpression": "body @language",
}
_ANYWHERE = "documentation* extensionElements @id @name @description"
_ALLOWED = {tag: frozenset(f"{words} {_ANYWHERE}".split()) for tag, words in _GRAMMAR.items()}

_DRAWING = re.compile(
    r"https?://(www\.omg\.org/spec/CMMN/\d+/(CMMNDI|DI|DC)|flowable\.org/(design|modeler)"
    r"|www\.w3\.org/(2001/XMLSchema-instance|XML/1998/namespace))"
)
_ENGINES = ("http://flowable.org/cmmn", "http://camunda.org/schema/1.0/cmmn")
WORK_LIST_HINTS = frozenset(
    {"assignee", "owner", "candidateUsers", "candidateGroups", "formKey", "category"}
    | {"priority", "dueDate", "followUpDate", "candidateStarterUsers", "candidateStarterGroups"}
)
"""Vendor attributes that say who sees a task and how. They move no lifecycle."""
_VARIABLES = frozenset({"initiatorVariableName", "counterVariable"})
_HARMLESS = (
    WORK_LIST_HINTS
    | _VARIABLES
    | {"formFieldValidation", "work-form-field-validation", "start-form-field-validation"}
    | {"includeInStageOverview", "displayOrder", "default-menu-navigation-size", "icon", "label"}
    | {"task-candidates-type", "historyTimeToLive", "diagramRelationId"}
)


def split_name(name: object) -> tuple[str, str]:
    """The namespace and the local part of a tag or an attribute's name."""
    namespace, _, local = str(name).rpartition("}")
    return namespace[1:], local


def tag_of(element: Element) -> str:
    return split_name(element.tag)[1]


def children(element: Element, *tags: str) -> list[Element]:
    """The children in the element's own namespace with one of these tags, or with any."""
    namespace = split_name(element.tag)[0]
    return list(element.iterchildren(*(f"{{{namespace}}}{tag}" for tag in tags or "*")))


def child(element: Element, *tags: str) -> Element | None:
    return next(iter(children(element, *tags)), None)


def text_of(element: Element) -> str:
    """The element's own text, around any comments. CMMN 1.0 keeps it in a `body`."""
    body = child(element, "body")
    holder = element if body is None else body
    return "".join([holder.text or "", *(inner.tail or "" for inner in holder)])


def check_markup(root: Element, file: str) -> None:
    namespace, tag = split_name(root.tag)
    if namespace not in NAMESPACES or tag != "definitions":
        raise ModelError(
            f"this is not a CMMN file: its root is `{tag}` in the namespace `{namespace}`",
            Place(file, root.sourceline),
            f"the root must be `definitions` in the namespace {NAMESPACES[0]}",
        )
    for element in root.iter(f"{{{namespace}}}*"):
        _check_vendors(element, file)
        if tag_of(element) in _ALLOWED:
            _check_grammar(element, file)
    _check_vendor_variables(root, file)


def _check_grammar(element: Element, file: str) -> None:
    tag, seen = tag_of(element), set()
    allowed = _ALLOWED[tag]
    for name in map(str, element.attrib):
        if not name.startswith("{") and f"@{name}" not in allowed:
            help = did_you_mean(name, (word[1:] for word in allowed if word[0] == "@"))
            place = Place(file, element.sourceline)
            raise ModelError(f"`{tag}` has no attribute `{name}`", place, help or "remove it")
    for inner in children(element):
        name, place = tag_of(inner), Place(file, inner.sourceline)
        if f"{name}*" in allowed:
            continue
        if name not in allowed:
            help = did_you_mean(name, (word.rstrip("*") for word in allowed if word[0] != "@"))
            raise ModelError(f"`{name}` cannot stand in `{tag}`", place, help or "remove it")
        if name in seen:
            raise ModelError(f"`{tag}` has a second `{name}`", place, "keep one")
        seen.add(name)
    if "condition" in allowed and text_of(element).strip():
        place = Place(file, element.sourceline, text=text_of(element).strip())
        raise ModelError(f"`{tag}` holds bare text", place, "put it in a `condition` element")


def _check_vendors(element: Element, file: str) -> None:
    for name, holder in _foreign(element):
        namespace, local = split_name(name)
        if _DRAWING.fullmatch(namespace) or (namespace in _ENGINES and local in _HARMLESS):
            continue
        prefix = next((key for key, uri in holder.nsmap.items() if key and uri == namespace), None)
        raise ModelError(
            f"the vendor markup `{f'{prefix}:{local}' if prefix else local}` on "
            f"`{tag_of(element)}` may change how the case runs, and is not supported",
            Place(file, holder.sourceline),
            "remove it, or say the same in standard CMMN",
        )


def _foreign(element: Element) -> Iterator[tuple[object, Element]]:
    """The attributes and children that are not CMMN's, each with the element that carries it."""
    own, tag = split_name(element.tag)
    yield from ((name, element) for name in element.attrib if split_name(name)[0])
    if tag == "documentation":
        return
    for inner in element.iterchildren("*"):
        if tag == "extensionElements" or split_name(inner.tag)[0] != own:
            yield inner.tag, inner


def _check_vendor_variables(root: Element, file: str) -> None:
    """A variable that a vendor's engine would set is harmless until a condition reads it."""
    variables = {"repetitionCounter": "counterVariable"}  # its default in Flowable
    for element in root.iter("*"):
        for name, value in element.attrib.items():
            if split_name(name)[1] in _VARIABLES and value:
                variables[str(value)] = split_name(name)[1]
    for condition in root.iter("{*}condition"):
        for word in re.findall(r"\w+", text_of(condition)):
            if word in variables:
                raise ModelError(
                    f"the condition reads `{word}`, which the vendor markup `{variables[word]}` "
                    "would set, and that is not supported",
                    Place(file, condition.sourceline),
                    "read a variable of the case instead",
                )
