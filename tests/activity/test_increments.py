import shlex
from datetime import timedelta

import pytest

from lab.activity import Activity, increments
from lab.errors import LabError

# The sample, options of `lab amend`, the same in Python, and the lines that change in one file.
EDITS = {
    "add a criterion": (
        "refund",
        """--add-criterion paid L2 'results[-1].step = "pay"'""",
        lambda a: a.add_criterion("paid", 'results[-1].step = "pay"', level="L2"),
        "activity.toml",
        ["+[criteria.paid]", '+level = "L2"', """+condition = 'results[-1].step = "pay"'""", "+"],
    ),
    "change a criterion": (
        "refund",
        "--change-criterion small condition 'shop.order.total < 9'",
        lambda a: a.change_criterion("small", "shop.order.total < 9"),
        "activity.toml",
        ['-condition = "shop.order.total < 1000"', '+condition = "shop.order.total < 9"'],
    ),
    "remove a criterion": (
        "refund",
        "--remove-criterion small",
        lambda a: a.remove_criterion("small"),
        "activity.toml",
        ["-[criteria.small]", '-level = "L2"', '-condition = "shop.order.total < 1000"', "-"],
    ),
    "set cells": (
        "refund",
        "--set-cell Refundable 1 Total '< 300' --set-cell Refundable 2 1 '>= 300'",
        lambda a: a.set_cell("Refundable", 1, "Total", "< 300").set_cell(
            "Refundable", 2, 1, ">= 300"
        ),
        "rules.dmn",
        [
            "-<inputEntry><text><![CDATA[< 500]]></text></inputEntry>",
            "+<inputEntry><text><![CDATA[< 300]]></text></inputEntry>",
            "-<inputEntry><text>&gt;= 500</text></inputEntry>",
            "+<inputEntry><text>&gt;= 300</text></inputEntry>",
        ],
    ),
    "change a rule": (
        "refund",
        "--change-rule Refundable 2 '>= 500 -> input.data.urgent'",
        lambda a: a.change_rule("Refundable", 2, [">= 500", "input.data.urgent"]),
        "rules.dmn",
        [
            "-<outputEntry><text>false</text></outputEntry>",
            "+<outputEntry><text>input.data.urgent</text></outputEntry>",
        ],
    ),
    "insert a rule": (
        "refund",
        "--insert-rule Refundable 2 'null | false'",
        lambda a: a.add_rule("Refundable", ["null", False], at=2),
        "rules.dmn",
        [
            '+<rule id="rule_Refundable_3">',
            "+<inputEntry><text>null</text></inputEntry>",
            "+<outputEntry><text>false</text></outputEntry>",
            "+</rule>",
        ],
    ),
    "remove a rule": (
        "refund",
        "--remove-rule Refundable 2",
        lambda a: a.remove_rule("Refundable", 2),
        "rules.dmn",
        [
            '-<rule id="large">',
            "-<inputEntry><text>&gt;= 500</text></inputEntry>",
            "-<outputEntry><text>false</text></outputEntry>",
            "-</rule>",
        ],
    ),
    "add a column": (
        "refund",
        "--add-column Refundable shop.order.open",
        lambda a: a.add_column("Refundable", "shop.order.open"),
        "rules.dmn",
        [
            "+<input>",
            "+<inputExpression><text>shop.order.open</text></inputExpression>",
            "+</input>",
            *["+<inputEntry><text>-</text></inputEntry>"] * 2,
        ],
    ),
    "add a milestone": (
        "refund",
        """--add-item Paid 'type = "milestone", after = ["pay"]'""",
        lambda a: a.add_item("Paid", type="milestone", after=["pay"]),
        "case.cmmn",
        [
            '+<cmmn:planItem id="item_Paid" definitionRef="milestone_Paid">',
            '+<cmmn:entryCriterion sentryRef="enter_Paid"/>',
            "+</cmmn:planItem>",
            '+<cmmn:sentry id="enter_Paid">',
            '+<cmmn:planItemOnPart sourceRef="i_pay">',
            "+<cmmn:standardEvent>complete</cmmn:standardEvent>",
            "+</cmmn:planItemOnPart>",
            "+</cmmn:sentry>",
            '+<cmmn:milestone id="milestone_Paid" name="Paid"/>',
        ],
    ),
    "change an item": (
        "refund",
        "--change-item lookup 'required = true'",
        lambda a: a.change_item("lookup", required=True),
        "case.cmmn",
        [
            '-<cmmn:planItem id="i_lookup" definitionRef="lookup" />',
            '+<cmmn:planItem id="i_lookup" definitionRef="lookup">',
            *("+<cmmn:itemControl>", "+<cmmn:requiredRule/>", "+</cmmn:itemControl>"),
            "+</cmmn:planItem>",
        ],
    ),
    "set limits": (
        "refund",
        "--set listeners.reply.deadline P5D --set max_calls 1",
        lambda a: a.set_parameter("listeners.reply.deadline", timedelta(days=5)).set_parameter(
            "max_calls", 1
        ),
        "activity.toml",
        ["-max_calls = 2", "+max_calls = 1", '-deadline = "P3D"', '+deadline = "P5D"'],
    ),
    "set the harness": (
        "refund",
        "--set harness.max_turns 40",
        lambda a: a.set_parameter("harness.max_turns", 40),
        "activity.toml",
        ["+", "+[harness]", "+max_turns = 40"],
    ),
    "remove a skill": (
        "refund",
        "--remove-skill refund-care",
        lambda a: a.remove_skill("refund-care"),
        "skills/refund-care/references/tone.md",
        ["-Be brief."],
    ),
    "require in a flow": (
        "statement",
        "--require send 'args.total < 9' --require fetch 'args.month != null'",
        lambda a: a.require("send", "args.total < 9").require("fetch", "args.month != null"),
        "flow.toml",
        ['+require = ["args.month != null"]', '+"args.total < 9",'],
    ),
    "change a flow's precondition": (
        "statement",
        "--change-precondition send 'args.total > 0' 'args.total > 1'",
        lambda a: a.change_precondition("send", "args.total > 0", "args.total > 1"),
        "flow.toml",
        [f'{sign}"args.total > {n}",  # never an empty statement' for sign, n in ("-0", "+1")],
    ),
    "remove a flow's precondition": (
        "statement",
        "--remove-precondition send 'args.total > 0'",
        lambda a: a.remove_precondition("send", "args.total > 0"),
        "flow.toml",
        ["-require = [", '-"args.total > 0",  # never an empty statement', "-]"],
    ),
    "add a step": (
        "statement",
        """--add-step again 'kind = "pure", tool = "fetch", before = "send"'""",
        lambda a: a.add_step("again", kind="pure", tool="fetch", before="send"),
        "flow.toml",
        [
            *("+", "+[[steps]]", '+name = "again"', '+kind = "pure"', '+tool = "fetch"'),
            *("+input = {}", "+output = {}", "+on_failure = {retries = 0}"),
        ],
    ),
    "change a step": (
        "statement",
        """--change-step draft 'skip_if = "books.statement.total < 5"'""",
        lambda a: a.change_step("draft", skip_if="books.statement.total < 5"),
        "flow.toml",
        ['-skip_if = "books.statement.total < 100"', '+skip_if = "books.statement.total < 5"'],
    ),
    "remove a step": (
        "statement",
        "--remove-step fetch",
        lambda a: a.remove_step("fetch"),
        "flow.toml",
        [
            *("-[[steps]]", '-name = "fetch"', '-kind = "pure"', "-"),
            '-input = { month = "input.data.month" }',
            '-output = { "books.statement.total" = "output.total" }',
            '-on_failure = { retries = 2, interval = "PT1M" }',
        ],
    ),
    "set retries and a deadline": (
        "statement",
        "--set steps.draft.retries 3 --set steps.send.deadline P1D",
        lambda a: a.set_parameter("steps.draft.retries", 3).set_parameter(
            "steps.send.deadline", "P1D"
        ),
        "flow.toml",
        [
            *("-on_failure = { retries = 1 }", "+on_failure = { retries = 3 }"),
            *('-deadline = "P3D"', '+deadline = "P1D"'),
        ],
    ),
}


@pytest.mark.parametrize("windows", [False, True], ids=["plain", "with CRLF and a BOM"])
@pytest.mark.parametrize("name", EDITS)
def test_an_increment_changes_only_its_own_lines(cli, copy, changed_lines, name, windows):
    sample, options, method, file, lines = EDITS[name]
    folder = copy(sample)
    for path in folder.glob("*.*") if windows else ():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    before = Activity.load(folder)
    after = method(before)
    changed = [line for line in changed_lines(before, after, file) if "version" not in line]
    assert sorted(changed) == sorted(lines)
    if windows:
        for data in (after.files[path.name] for path in folder.glob("*.*")):
            assert data.startswith(b"\xef\xbb\xbf") and b"\n" not in data.replace(b"\r\n", b"")
    assert after.manifest.version == before.manifest.version + 1
    assert [problem for problem in after.check() if problem.code == "C08"] == []
    assert before.amend(*increments.loads(increments.dumps(after.increments))).files == after.files
    assert cli("amend", folder, *shlex.split(options), "--out", folder).code == 0
    assert Activity.load(folder).files == after.files


@pytest.mark.parametrize("name", EDITS)
def test_an_edited_model_stays_standard(request, assert_standard, name):
    sample, _, method, *_ = EDITS[name]
    assert_standard(method(request.getfixturevalue(sample)))


def test_a_table_is_added_filled_used_and_removed(cli, refund, tmp_path, assert_standard):
    options = """--add-table 折扣上限 first 'args.tier | Refundable'
        --add-rule 折扣上限 '- | - -> 0'
        --insert-rule 折扣上限 1 '"a|b->c" | true -> 15' --require pay 'args.off <= 折扣上限'"""
    assert cli("amend", refund.origin, *shlex.split(options), "--out", tmp_path / "new").code == 0
    amended = Activity.load(tmp_path / "new")
    assert_standard(amended)
    model = amended.logic.models["折扣上限.dmn"]
    inputs = [{"args": {"tier": tier}, "Refundable": True} for tier in ("a|b->c", "x")]
    assert [model.decide("折扣上限", each) for each in inputs] == [15, 0]
    with pytest.raises(LabError, match="cannot remove the table `折扣上限`: unknown name"):
        amended.remove_table("折扣上限")
    undone = amended.remove_precondition("pay", "args.off <= 折扣上限").remove_table("折扣上限")
    assert undone.files.keys() == refund.files.keys()
    assert undone.files["case.cmmn"] == refund.files["case.cmmn"]


def test_steps_are_added_and_removed_without_a_trace(refund, assert_standard):
    card = {"kind": "ask", "question": "Why?"}
    amended = (
        refund.add_item("Extra", type="stage")
        .add_item("why", type="human", card=card, stage="Extra", after=["lookup", "reply"])
        .add_item("judge", type="decision", decision="Refundable", condition="args.n > 1")
    )
    assert_standard(amended)
    assert amended.check() == []
    assert amended.manifest.cards["why"].question == "Why?"
    assert amended.logic.conclusions.keys() == {"judge"}
    undone = amended.remove_item("Extra").remove_item("judge")
    assert undone.files["case.cmmn"] == refund.files["case.cmmn"]
    assert undone.manifest.cards == refund.manifest.cards


def test_a_removed_item_takes_its_shapes_and_leaves_a_shared_sentry(refund, assert_standard):
    amended = refund.remove_item("notify")
    assert_standard(amended)
    case = amended.files["case.cmmn"].decode()
    assert "notify" not in case and "s_lookup" in case and 'id="looked"' in case


def test_the_order_of_items_can_change(refund, assert_standard):
    def ways_in(activity, name):
        return dict(activity.logic.paradigm.elements[name].structure).get("entry criteria")

    amended = (
        refund.change_item("notify", after=["pay"])
        .change_item("Settle", after=[])
        .change_item("approve", after=["reply"], condition="shop.order.open")
        .change_item("写备注", condition="shop.order.total > 1", repeats=False)
    )
    assert_standard(amended)
    assert ways_in(amended, "notify") == (("`complete` of `pay`",),)
    assert ways_in(amended, "Settle") is None
    assert ways_in(amended, "approve") == (("`occur` of `reply`", "a condition"),)
    assert [r.text for r in amended.logic.rules if r.owner == "写备注"] == ["shop.order.total > 1"]
    assert amended.logic.paradigm.items["写备注"].repetition is False


def test_a_skill_is_replaced_whole_and_travels_as_json(refund, tmp_path):
    folder = tmp_path / "refund-care"
    folder.mkdir()
    (folder / "SKILL.md").write_text("---\nname: refund-care\ndescription: New.\n---\nBody")
    (folder / "logo.png").write_bytes(b"\x89PNG\xff")
    carried = increments.loads(increments.dumps(refund.set_skill(folder).increments))
    skill = refund.amend(*carried).skills["refund-care"]
    assert (skill.description, skill.references) == ("New.", ("logo.png",))
    assert skill.files["logo.png"] == b"\x89PNG\xff"


def skill(path="SKILL.md", more=""):
    text = f"---\nname: x\ndescription: y\n{more}---\n"
    return increments.SetSkill(name="x", files={"SKILL.md": text, path: text})


@pytest.mark.parametrize(
    ("sample", "edit"),
    [
        ("refund", lambda a: a.set_parameter("max_calls", 3)),
        ("refund", lambda a: a.set_parameter("max_calls", None)),
        ("refund", lambda a: a.set_parameter("preauthorised", ["pay"])),
        ("refund", lambda a: a.set_parameter("tools.wipe.effect", "read")),
        ("refund", lambda a: a.set_parameter("ledger.shop.order.writable", True)),
        ("refund", lambda a: a.change_item("pay", manual=False)),
        ("refund", lambda a: a.add_item("rumour", type="listener")),
        ("refund", lambda a: a.set_cell("Refundable", 1, 2, "shop.secret.x")),
        ("refund", lambda a: a.amend(skill(more="allowed-tools: Bash(git add:*) lookup\n"))),
        ("statement", lambda a: a.add_step("wipe", kind="system")),
        ("statement", lambda a: a.change_step("fetch", tool="send")),
        ("statement", lambda a: a.change_step("fetch", output={"books.customer.region": "1"})),
        ("statement", lambda a: a.set_parameter("steps.send.event", "rumour")),
    ],
)
def test_wider_authority_is_refused(request, sample, edit):
    with pytest.raises(LabError, match="authority"):
        edit(request.getfixturevalue(sample))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda a: a.add_criterion("small", "true"), "already has the name `small`"),
        (lambda a: a.add_criterion("x", "args.a > 1"), "where no step is being asked for"),
        (lambda a: a.add_criterion("x", level="L7"), "cannot use `level`"),
        (lambda a: a.change_criterion("small", level="L4"), "takes no `condition`"),
        (lambda a: a.remove_criterion("smal"), "did you mean `small`"),
        (lambda a: a.remove_precondition("pay", "args.amount < 5"), "mean `args.amount < 50`"),
        (lambda a: a.add_rule("Refundable", ["1"]), "has 2 cells, and this has 1"),
        (lambda a: a.add_rule("Refundable", ["> >", "1"]), "in a cell of `Refundable`"),
        (lambda a: a.remove_rule("Refundable", 0), "has no rule 0"),
        (lambda a: a.set_cell("Refundable", 1, "Totl", "1"), "did you mean `Total`"),
        (lambda a: a.add_item("x", requird=True), "did you mean `required`"),
        (lambda a: a.add_item("x\x01"), "XML cannot hold the character U[+]0001"),
        (lambda a: a.add_item("x", type="human"), "needs a card"),
        (lambda a: a.remove_item("lookup"), "another item waits for `lookup`"),
        (lambda a: a.set_parameter("harness.max_turn", 1), "did you mean `harness.max_turns`"),
        (lambda a: a.set_parameter("harness.max_turns", 0), "greater than 0"),
        (lambda a: a.amend(skill("../../activity.toml")), "not a plain path"),
        (lambda a: increments.loads('[{"kind": "requires"}]'), "did you mean `require`"),
        (lambda a: increments.loads('{"kind": "require", "step": "a"}'), "`condition`"),
    ],
)
def test_a_mistake_is_named(refund, edit, message):
    with pytest.raises(LabError, match=message):
        edit(refund)


@pytest.mark.parametrize(
    ("old", "new"), [('"1.9.9"', "1.9.10"), ('"v09-beta"', "v10-beta"), ('"first"', "first.1")]
)
def test_the_version_rises_once(copy, old, new):
    activity = Activity.load(copy("refund", ("activity.toml", "7  #", f"{old}  #")))
    amended = activity.require("pay", "true").remove_criterion("small")
    assert amended.manifest.version == new
    assert f"Model version: {new}\n" in amended.files["manual.md"].decode()
