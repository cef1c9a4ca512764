"""Small case models for tests, written as nested calls."""

from xml.sax.saxutils import escape, quoteattr

from lab import cmmn
from lab.paradigm import Command
from tests.cmmn.random_models import NAMESPACE

RULES = {"repeat": "repetitionRule", "required": "requiredRule", "manual": "manualActivationRule"}


def item(name, *inside, tag="task", attributes="", body="", **options):
    """A sentry in `entry` or `exit` is "A.complete, file:F.update if x", or a list of such."""
    return {
        "name": name,
        "inside": inside,
        "tag": tag,
        "attributes": attributes,
        "body": body,
    } | options


def stage(name, *inside, auto=False, **options):
    return item(name, *inside, tag="stage", attributes=' autoComplete="true"' * auto, **options)


def milestone(name, **options):
    return item(name, tag="milestone", **options)


def listener(name, **options):
    return item(name, tag="userEventListener", **options)


def timer(name, expression, trigger=""):
    body = f"<timerExpression>{expression}</timerExpression>{trigger}"
    return item(name, tag="timerEventListener", body=body)


def step(name, *sentries, **options):
    """A step that is asked for: each sentry also listens to the step's case file item."""
    entry = [
        f"file:{name}.update{' ' if text.startswith('if ') else ', ' * bool(text)}{text}"
        for text in sentries or [""]
    ]
    return item(name, **({"entry": entry, "manual": True, "repeat": True} | options))


def xml(*items, auto=False, exit=(), extra=""):
    writer = _Writer()
    body = writer.contents(items, "      ")
    exits = writer.criteria("exit", exit)
    files = "".join(
        f'\n      <caseFileItem id="file_{_id(name)}" name={quoteattr(name)}/>'
        for name in writer.files
    )
    lines = [
        f'<definitions xmlns="{NAMESPACE}" targetNamespace="urn:replay-lab:tests">',
        '  <case id="theCase">',
        files and f"    <caseFileModel>{files}\n    </caseFileModel>",
        f'    <casePlanModel id="plan" name="Plan" autoComplete="{str(auto).lower()}">',
        *body[0],
        *(f"      {sentry}" for sentry in writer.sentries),
        *body[1],
        exits and f"      {exits}",
        "    </casePlanModel>",
        "  </case>",
        extra,
        "</definitions>\n",
    ]
    return "\n".join(filter(None, lines))


def _id(name):
    return name.replace(" ", "_")


def _condition(text):
    if text.startswith("?"):
        return f'<condition language="{cmmn.SEMANTIC}">{escape(text[1:])}</condition>'
    return f"<condition>{escape(text)}</condition>"


class _Writer:
    def __init__(self):
        self.sentries, self.files = [], {}

    def contents(self, items, indent):
        """The lines of the plan items, and those of the planning table and the definitions."""
        planned, table, rules, definitions = [], [], [], []
        for each in items:
            key, tag = _id(each["name"]), each["tag"]
            head = f'id="{key}" name={quoteattr(each["name"])} definitionRef="def_{key}"'
            if isinstance(rule := each.get("discretionary"), str):
                head += f' applicabilityRuleRefs="rule_{key}"'
                rules.append(
                    f'<applicabilityRule id="rule_{key}">{_condition(rule)}</applicabilityRule>'
                )
            kind, lines = ("discretionaryItem", table) if rule else ("planItem", planned)
            inside = self.controls(each)
            lines.append(f"<{kind} {head}>{inside}</{kind}>" if inside else f"<{kind} {head}/>")
            opening = f'{indent}<{tag} id="def_{key}"{each["attributes"]}'
            inner = [line for part in self.contents(each["inside"], indent + "  ") for line in part]
            inner += [f"{indent}  {each['body']}"] * bool(each["body"])
            definitions += (
                [f"{opening}>", *inner, f"{indent}</{tag}>"] if inner else [f"{opening}/>"]
            )
        if table:
            table = [
                "<planningTable>",
                *(f"  {line}" for line in table + rules),
                "</planningTable>",
            ]
        return [indent + line for line in planned], [indent + line for line in table] + definitions

    def controls(self, each):
        rules = "".join(
            f"<{tag}/>" if rule is True else f"<{tag}>{_condition(rule)}</{tag}>"
            for key, tag in RULES.items()
            if (rule := each.get(key))
        )
        criteria = "".join(self.criteria(side, each.get(side, ())) for side in ("entry", "exit"))
        return (rules and f"<itemControl>{rules}</itemControl>") + criteria

    def criteria(self, side, texts):
        names = [self.sentry(text) for text in ([texts] if isinstance(texts, str) else texts)]
        return "".join(f'<{side}Criterion id="by_{name}" sentryRef="{name}"/>' for name in names)

    def sentry(self, text):
        events, _, condition = f" {text}".partition(" if ")
        inside = ""
        for part in filter(None, map(str.strip, events.split(","))):
            part, _, by = part.partition(" by ")
            source, _, event = part.rpartition(".")
            tag = "caseFileItemOnPart" if source.startswith("file:") else "planItemOnPart"
            if source.startswith("file:"):
                self.files[source[5:]] = None
            head = f'sourceRef="{_id(source).replace(":", "_")}"'
            head += by and f' exitCriterionRef="by_{by}"'
            inside += f"<{tag} {head}><standardEvent>{event}</standardEvent></{tag}>"
        inside += condition and f"<ifPart>{_condition(condition)}</ifPart>"
        name = f"sentry{len(self.sentries) + 1}"
        self.sentries.append(f'<sentry id="{name}">{inside}</sentry>')
        return name


def activity(*items, **options):
    return cmmn.ActivityCase(cmmn.parse(xml(*items, **options).encode(), "case.cmmn"))


class Task:
    """Drives an activity. Every condition holds, except those whose text is in `false`."""

    def __init__(self, *items, false=(), **options):
        self.case = activity(*items, **options)
        self.false, self.asked, self.state = set(false), [], self.case.initial
        self.do("begin")

    def ask(self, condition):
        self.asked.append(condition.text)
        return condition.text not in self.false

    def do(self, verb, target="", stale=()):
        stale = frozenset(c for c in self.case.conditions if c.text in stale)
        move = self.case.step(self.state, Command(verb, target, stale), self.ask)
        self.state, self.transitions = move.state, [f"{t[0]}.{t[1]}" for t in move.transitions]
        return move.refusal

    def run(self, *steps, verb="request", result="succeed"):
        for name in steps:
            assert self.do(verb, name) is None
            assert self.do(result, name) is None
        return self

    def turn_true(self, text):
        self.false.remove(text)
        self.do("recheck", stale=[text])

    @property
    def askable(self):
        return list(self.case.askable(self.state))

    def __getitem__(self, name):
        return self.case.states(self.state).get(name)
