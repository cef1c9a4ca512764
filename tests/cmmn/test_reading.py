import csv
import re
from collections import Counter

import pytest

from lab import cmmn
from lab.errors import LabError
from tests.cmmn.building import item, listener, milestone, stage, step, timer, xml

FLOWABLE = 'xmlns:flowable="http://flowable.org/cmmn"'
MODEL = xml(
    stage("S", item("A", required="big"), item("B", entry="A.complete if x", exit="E.occur")),
    step("C", "A.complete if p", "B.complete if q"),
    step("D"),
    item("X", discretionary="apt"),
    item(
        "H",
        tag="humanTask",
        attributes=' performerRef="r"',
        body="<documentation>Ask.</documentation>",
    ),
    item(
        "P",
        tag="processTask",
        attributes=' processRef="ship"',
        body='<input id="in" name="order"/><parameterMapping sourceRef="in" targetRef="to">'
        "<transformation>order.id</transformation></parameterMapping>",
    ),
    item("K", tag="caseTask", attributes=' caseRef="claim"'),
    item("R", tag="decisionTask", attributes=' decisionRef="Rate"'),
    milestone("M", entry="B.exit"),
    listener("E"),
    timer("T", "PT1H"),
    extra='<process id="ship" externalRef="shipping"><input id="to" name="id"/></process>',
).replace("</casePlanModel>", '</casePlanModel><caseRoles><role id="r" name="clerk"/></caseRoles>')


def parse(text):
    return cmmn.parse(text.encode(), "case.cmmn")


def edit(old, new):
    assert old in MODEL
    return MODEL.replace(old, new, 1)


def seen_by_the_gate(text):
    case = cmmn.ActivityCase(parse(text))
    return {
        "structure": {name: (e.kind, e.structure) for name, e in case.elements.items()},
        "settings": {name: e.settings for name, e in case.elements.items()},
        "conditions": {(c.id, c.owner, c.role, c.text) for c in case.conditions},
    }


def differences(text):
    before, after = seen_by_the_gate(MODEL), seen_by_the_gate(text)
    return {part for part in before if before[part] != after[part]}


def test_each_corpus_model_loads_or_is_refused_with_its_cause(corpora):
    folder, counts, dependent = corpora / "cmmn" / "models", Counter(), set()
    with (folder / "CLASSES.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    for row in rows:
        try:
            cmmn.load(folder / row["file"])
        except LabError as error:
            assert error.place.line and error.help, row["file"]
            counts[row["class"], "refused"] += 1
        else:
            counts[row["class"], "loaded"] += 1
            dependent.update(row["extensions"].split())
    assert counts == {
        ("plain", "loaded"): 343,
        ("plain", "refused"): 14,
        ("inert vendor markup only", "loaded"): 220,
        ("inert vendor markup only", "refused"): 11,
        ("vendor-dependent", "loaded"): 2,
        ("vendor-dependent", "refused"): 964,
    }
    assert dependent == {"docker", "rotation"}, "only markup of the diagram may be passed over"


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ('<stage id="def_S"', '<stage autoComplete="true" id="def_S"', "structure"),
        ('<task id="def_A"', '<task isBlocking="false" id="def_A"', "structure"),
        ("<repetitionRule/>", "", "structure"),
        ("<manualActivationRule/>", "", "structure"),
        ("<repetitionRule/>", "<repetitionRule/><requiredRule/>", "structure"),
        (
            'id="def_A"/>',
            'id="def_A"><defaultControl><repetitionRule/></defaultControl></task>',
            "structure",
        ),
        ('sourceRef="A"', 'sourceRef="H"', "structure"),
        (">occur<", ">terminate<", "structure"),
        ('<exitCriterion id="by_sentry2" sentryRef="sentry2"/>', "", "structure"),
        ("</casePlanModel>", '<exitCriterion sentryRef="sentry2"/></casePlanModel>', "structure"),
        (
            'sourceRef="B"><standardEvent>exit',
            'exitCriterionRef="by_sentry2" sourceRef="B"><standardEvent>exit',
            "structure",
        ),
        ("<ifPart><condition>x</condition></ifPart>", "", "structure"),
        ("<condition>p", f'<condition language="{cmmn.SEMANTIC}">p', "structure"),
        (' applicabilityRuleRefs="rule_X"', "", "structure"),
        ('"Rate"', '"Risk"', "structure"),
        (">PT1H<", ">R/PT1H<", "structure"),
        (">PT1H<", ">PT2H<", "settings"),
        (
            "</timerExpression>",
            '</timerExpression><planItemStartTrigger sourceRef="A">'
            "<standardEvent>start</standardEvent></planItemStartTrigger>",
            "settings",
        ),
        ('name="clerk"', 'name="manager"', "settings"),
        (
            '<userEventListener id="def_E"',
            '<userEventListener authorizedRoleRefs="r" id="def_E"',
            "settings",
        ),
        ('performerRef="r"', f'performerRef="r" {FLOWABLE} flowable:assignee="sales"', "settings"),
        ("Ask.", "Ask twice.", "settings"),
        ('"theCase">', '"theCase"><documentation>Be brief.</documentation>', "settings"),
        ("order.id", "order.key", "settings"),
        ('name="order"', 'name="invoice"', "settings"),
        ('"shipping"', '"billing"', "settings"),
        ('"claim"', '"appeal"', "settings"),
        ('<task id="def_A"', '<processTask id="def_A"', "settings"),
        (">big<", ">small<", "conditions"),
        (">apt<", ">fit<", "conditions"),
    ],
)
def test_the_gate_sees_every_change_of_behaviour(old, new, part):
    assert part in differences(edit(old, new))


def test_the_gate_sees_two_preconditions_swap_their_on_parts():
    swapped = re.sub(
        r'(id="sentry[34]">.*?sourceRef=")([AB])"',
        lambda match: match[1] + {"A": "B", "B": "A"}[match[2]] + '"',
        MODEL,
    )
    assert differences(swapped) == {"conditions"}


def test_the_gate_sees_two_conditions_swap_the_exits_they_listen_to():
    def model(first, second):
        entry = [f"A.exit by {first} if p", f"A.exit by {second} if q"]
        return seen_by_the_gate(xml(item("A", exit=["if x", "if y"]), item("B", entry=entry)))

    assert model("sentry1", "sentry2") != model("sentry2", "sentry1")


def test_cmmn_1_0_reads_as_1_1_does():
    new = xml(item("A"), item("B", entry="A.complete if x"))
    old = re.sub(r"><entryCriterion .*?/>", ' entryCriteriaRefs="sentry1">', new)
    old = old.replace("20151109", "20131201").replace(">x<", "><body>x</body><")
    assert seen_by_the_gate(old) == seen_by_the_gate(new)


def test_a_new_precondition_changes_only_the_conditions():
    added = re.sub(
        r'(id="sentry5">.*)</sentry>',
        r"\1<ifPart><condition>z</condition></ifPart></sentry>",
        MODEL,
    )
    assert differences(added) == {"conditions"}


def test_ids_layout_and_encoding_change_nothing():
    renamed = re.sub(r'\b(id|\w+Refs?)="(?!claim|Rate|shipping)', r'\1="new_', MODEL)
    assert differences(renamed) == {"conditions"}
    spread = MODEL.replace("<condition>", "<condition>\n  <!-- why -->").replace("><", ">\n<")
    assert differences("\ufeff" + spread.replace("Ask.", " Ask.\n")) == set()
    assert (
        differences(
            edit(
                "<repetitionRule/>",
                "<repetitionRule><condition>${true}</condition></repetitionRule>",
            )
        )
        == set()
    )


def test_a_stage_used_twice_hears_only_its_own_items():
    text = xml(stage("S", item("A"), item("B", entry="A.complete if x")))
    model = parse(text.replace("<stage ", '<planItem id="S2" definitionRef="def_S"/><stage '))
    followers = [each for each in model.items if each.name == "B"]
    sources = [model.items[index] for b in followers for index in b.entries[0].parts[0].items]
    assert [a.path[1] for a in sources] == [b.path[1] for b in followers] == [1, 4]
    assert len({condition.id for condition in model.conditions}) == 2


def test_one_of_several_cases_is_read_by_name():
    text = xml(item("A"), extra='<case id="other"><casePlanModel id="empty"/></case>')
    assert len(cmmn.parse(text.encode(), "case.cmmn", case="other").items) == 1
    with pytest.raises(LabError, match="holds 2 cases"):
        parse(text)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            'id="def_A"',
            f'id="def_A" {FLOWABLE} flowable:async="true"',
            "`flowable:async` on `task`",
        ),
        (
            'id="def_A"/>',
            'id="def_A"><extensionElements><x:hook xmlns:x="urn:x"/></extensionElements></task>',
            "`x:hook`",
        ),
        (">big<", ">${repetitionCounter > 1}<", "reads `repetitionCounter`"),
        (">big<", ">${bean.check()}<", "in the required rule of `A`"),
        (">p<", ">p and<", "in the precondition of `C`"),
        ("<condition>p", '<condition language="groovy">p', "`groovy` are not supported"),
        ("<condition>p</condition>", "p", "holds bare text"),
        ("<condition>p</condition>", "<condition/>", "has no condition"),
        (
            "<condition>p</condition>",
            "<condition>p</condition><condition>q</condition>",
            "a second",
        ),
        ("<repetitionRule/>", "<repetitionRul/>", "did you mean `repetitionRule`"),
        (
            '<stage id="def_S"',
            '<stage autocomplete="true" id="def_S"',
            "did you mean `autoComplete`",
        ),
        ('<stage id="def_S"', '<stage autoComplete="yes" id="def_S"', "write true or false"),
        (">occur<", ">occurs<", "did you mean `occur`"),
        ('sourceRef="E"', 'sourceRef="Z"', "no `planItem` has that id"),
        ('definitionRef="def_A"', 'definitionRef="def_S"', "contains itself"),
        ('id="sentry2">', 'id="sentry1">', "the id `sentry1` is used twice"),
        (">PT1H<", ">soon<", "not a fixed time"),
        (">PT1H<", ">R/PT0S<", "not a fixed time"),
        (
            '"def_E"/>',
            '"def_E"><entryCriterion sentryRef="sentry1"/></planItem>',
            "cannot have an entry criterion",
        ),
    ],
)
def test_a_mistake_is_named_with_its_line_and_help(old, new, message):
    with pytest.raises(LabError, match=re.escape(message)) as caught:
        parse(edit(old, new))
    place = caught.value.place
    assert (place.file, place.line) == ("case.cmmn", MODEL[: MODEL.index(old)].count("\n") + 1)
    assert caught.value.help


@pytest.mark.parametrize(
    ("copies", "message"), [(1, "more than 50 deep"), (2, "10,000 plan items")]
)
def test_limits(copies, message):
    stages = "".join(
        f'<stage id="s{n}">' + f'<planItem definitionRef="s{n + 1}"/>' * copies + "</stage>"
        for n in range(60 // copies)
    )
    last = f'<task id="s{60 // copies}"/><planItem definitionRef="s0"/></casePlanModel>'
    with pytest.raises(LabError, match=message):
        parse(xml().replace("</casePlanModel>", stages + last))
