import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lab import feel
from lab.activity import Activity
from lab.engine import Engine, TaskRun
from lab.errors import LabError


def preconditions(activity, step):
    """The operands of each way in."""
    return sorted(
        [rule.text for rule in rules]
        for condition, rules in activity.logic.conditions.items()
        if (condition.role, condition.owner) == ("precondition", step)
    )


def test_every_way_in_gains_one_line(refund, changed_lines):
    amended = refund.require("pay", "args.amount < shop.order.total")
    assert changed_lines(refund, amended, "case.cmmn") == [
        "+and args.amount < shop.order.total",
        "+and args.amount &lt; shop.order.total",
    ]
    assert changed_lines(refund, amended, "activity.toml") == [
        "-version = 7  # raised by each change",
        "+version = 8  # raised by each change",
    ]
    assert "- `pay`: args.amount < shop.order.total" in amended.files["manual.md"].decode()


def test_a_precondition_that_is_there_changes_nothing(refund):
    assert refund.require("pay", " (Refundable) ") is refund


OPERANDS = [
    "args.a",
    "args.a or args.b",
    "args.b // or not",
    "args.a or args.b // either",
    "if args.a then args.b else args.c",
    "args.c = if args.a then true else args.b",
    "some x in [args.a, args.c] satisfies x",
    "args.b and (args.c or args.a)",
    "args.a /* and */ and not(args.c)",
    'string(args.a) != "]]> & <//"',
    "${args.c}",
]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(OPERANDS), min_size=1, max_size=4), st.data())
def test_operands_keep_their_meaning_as_they_come_and_go(refund, texts, data):
    def operands(*sources):
        return {part.tree for text in sources for part in feel.parse(text).conjuncts()}

    def held(activity):
        rules = (r for r in activity.logic.rules if (r.role, r.owner) == ("precondition", step))
        return {rule.expression.tree for rule in rules}

    step = data.draw(st.sampled_from(["pay", "notify"]))
    amended = refund
    for text in texts:
        amended = amended.require(step, text)
    assert held(amended) == held(refund) | operands(*texts)
    old, new = data.draw(st.sampled_from(texts)), data.draw(st.sampled_from(OPERANDS))
    rest = held(amended) - operands(old)
    assert held(amended.remove_precondition(step, old)) == rest
    assert held(amended.change_precondition(step, old, new)) == rest | operands(new)


def test_changing_and_removing_touch_only_the_operand(refund, changed_lines):
    changed = refund.change_precondition("pay", "args.amount<50", "args.amount < 80")
    assert changed_lines(refund, changed, "case.cmmn") == [
        "-args.amount < 50 // petty cash",
        "+args.amount < 80 // petty cash",
    ]
    removed = refund.remove_precondition("pay", "Refundable")
    assert changed_lines(refund, removed, "case.cmmn") == ["-and Refundable"] * 2
    bare = removed.remove_precondition("pay", "args.amount > 0")
    assert len(preconditions(bare, "pay")) == 1


def test_a_shared_sentry_is_left_to_its_other_user(refund, assert_standard):
    amended = refund.require("notify", "args.to != null")
    assert_standard(amended)
    assert preconditions(amended, "notify") == [["args.to != null"]]
    before, after = (each.logic.paradigm.elements["Settle"] for each in (refund, amended))
    assert before.structure == after.structure


def allowed(activity, moves):
    """Whether each step, and a submission after each move, is allowed."""
    run = TaskRun(Engine(activity.logic), '{"data": {}}')
    run.change("ledger", "shop.order", '{"total": 10, "open": false}')
    run.begin()
    answers = []
    for move in moves:
        if isinstance(move, bool):
            run.change("ledger", "shop.order", f'{{"total": 10, "open": {str(move).lower()}}}')
        elif run.weigh(move, '{"amount": 5}'):
            run.decline()
            answers.append(f"no {move}")
        else:
            run.start(move)
            run.finish(move, "ok", "1")
        answers.append(bool(run.weigh_submission()))
    return answers


STEPS = ["lookup", "notify", "写备注", "approve", "pay"]


@pytest.fixture(scope="module")
def always_true(refund):
    amended = refund.remove_criterion("looked")
    for step in STEPS:
        amended = amended.require(step, "args.amount = 5")
    return refund.remove_criterion("looked"), amended


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*STEPS, True, False]), max_size=12))
def test_a_precondition_that_holds_changes_nothing_else(always_true, moves):
    before, after = always_true
    assert allowed(after, moves) == allowed(before, moves)


def test_an_entry_condition_still_counts_from_the_moment_it_held(always_true, assert_standard):
    assert_standard(always_true[1])
    assert "no 写备注" not in allowed(always_true[1], [True, False, "写备注"])
    assert "no 写备注" in allowed(always_true[1], [True, False, "写备注", "写备注"])


@pytest.mark.parametrize("step", STEPS)
def test_a_precondition_that_fails_shuts_every_way_in(refund, step):
    moves = [True, "lookup", "approve", "notify", "写备注", "pay"]
    assert f"no {step}" not in allowed(refund, moves)
    assert f"no {step}" in allowed(refund.require(step, "args.amount = 6"), moves)


def test_a_sentence_can_be_changed_and_removed_but_not_joined(copy):
    sentence = '<cmmn:condition language="urn:replay-lab:semantic">The customer is calm.'
    old = "<cmmn:condition>\n\t\t\t\t\t\targs.amount &gt; 0\n\t\t\t\t\t\tand Refundable"
    activity = Activity.load(copy("refund", ("case.cmmn", old, sentence)))
    changed = activity.change_precondition("pay", "The customer is calm.", "The customer agrees.")
    assert ["The customer agrees."] in preconditions(changed, "pay")
    assert (
        len(preconditions(activity.remove_precondition("pay", "The customer is calm."), "pay")) == 1
    )
    with pytest.raises(LabError, match="cannot be joined to a sentence"):
        activity.require("pay", "true")


@pytest.mark.parametrize(
    ("step", "text", "lines"),
    [
        (
            "pay",
            "arg.amount > 1",
            [
                "error: unknown name `arg` in the precondition of `pay`",
                "    arg.amount > 1",
                "    ^^^",
                "help: did you mean `args`?",
            ],
        ),
        ("pya", "true", ["error: the activity has no step `pya`", "help: did you mean `pay`?"]),
        ("Settle", "true", ["error: the activity has no step `Settle`"]),
        ("pay", "shop.ordr.open", ["help: did you mean `shop.order`?"]),
        ("pay", "true) or (true", ["    true) or (true", "        ^"]),
        ("pay", "args.amount >", ["    args.amount >"]),
        ("pay", "", []),
    ],
)
def test_bad_text_exits_2_and_writes_nothing(cli, refund, tmp_path, step, text, lines):
    good = ("--require", "pay", "true")
    outcome = cli("amend", refund.origin, *good, "--require", step, text, "--out", tmp_path / "new")
    assert outcome.code == 2
    assert set(lines) <= set(outcome.err.splitlines())
    assert list(tmp_path.iterdir()) == []


def test_the_command_repeats_and_may_write_over_its_source(cli, copy):
    folder = copy("refund")
    requires = ("--require", "notify", "-1 < args.n", "--require", "notify", "args.n < 5")
    assert cli("amend", folder, *requires, "--out", folder).code == 0
    amended = Activity.load(folder)
    assert preconditions(amended, "notify") == [["-1 < args.n", "args.n < 5"]]
    assert amended.manifest.version == 8


def test_a_step_that_cannot_be_made_to_wait_is_refused(copy):
    edit = ("case.cmmn", 'name="lookup"', 'name="lookup" isBlocking="false"')
    activity = Activity.load(copy("refund", edit))
    with pytest.raises(LabError, match="starts by itself"):
        activity.require("lookup", "true")
    assert preconditions(
        activity.change_item("lookup", manual=True).require("lookup", "true"), "lookup"
    )


def test_a_conditional_repetition_is_not_moved_to_the_request(copy):
    rule = "<cmmn:repetitionRule><cmmn:condition>input.data.urgent</cmmn:condition>"
    edit = ("case.cmmn", "<cmmn:repetitionRule />", f"{rule}</cmmn:repetitionRule>")
    activity = Activity.load(copy("refund", edit))
    with pytest.raises(LabError, match="when the repetition rule"):
        activity.require("写备注", "true")
    amended = activity.change_item("写备注", repeats=True).require("写备注", "input.data.urgent")
    assert preconditions(amended, "写备注") == [["input.data.urgent"]]
