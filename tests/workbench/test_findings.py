"""Where a model parts from the recording."""

from datetime import UTC, datetime

import pytest

import lab
from lab.host import Recorder
from lab.memory import Row
from lab.memory.governance import MASK, PSEUDONYM_PREFIX
from tests.workbench.shop import STEPS, changes, draft, fail, order, shop, task, win, wins

SHOP = shop()
GRADE = {"Grade": ("sales.order.discount", {"< 10": '"low"', "-": '"high"'})}
STRICTER_GRADE = {"Grade": ("sales.order.discount", {"< 3": '"low"', "-": '"high"'})}


@pytest.fixture(scope="module")
def one_order(tmp_path_factory):
    tasks = lab.Dataset.writer(tmp_path_factory.mktemp("order") / "tasks")
    tasks.append(order(SHOP, "t", region="华东").rows)
    return tasks


def verdict(tasks, candidate, baseline=SHOP):
    return lab.replay(tasks, baseline, candidate).attempts["candidate"].to_list()


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("args.discount <= 5", "green"),
        ("args.discount < 5", "blocked"),
        ("args.never > 1", "undecided"),
        ('args.never = "x"', "undecided"),
        ('args.never != "x"', "undecided"),
        ('not(input.data.never = "x")', "undecided"),
        ('sales.order.never != "x"', "undecided"),
        ('sales.never.field != "x"', "undecided"),
        ('results[step = "lookup"][-1].output.never != "x"', "undecided"),
        ('not(list contains([args.never], "x"))', "undecided"),
        ("if args.never then true else true", "undecided"),
        ("count(results[output.tier = args.never]) = 0", "undecided"),
        # The recording version declared the field, so history knows that it was empty.
        ('sales.order.coupon != "x"', "green"),
        ('sales.order.coupon = "x"', "blocked"),
        ("sales.order.discount > 1", "blocked"),
        ('results[step = "send"][-1].output.id != "x"', "green"),
        ('results[step = "send"][-1].output.id = "x"', "blocked"),
        ("args.never = null", "green"),
        ("args.never != null", "blocked"),
        ("args.never = null or args.never > 1", "green"),
        ("args.never != null and args.never > 1", "blocked"),
        ("args.discount = 5 or args.never > 1", "green"),
        ("if args.discount = 5 then true else args.never", "green"),
        ('count(results[output.never != "x"]) = 0', "green"),
        ('some r in results satisfies r.output.never != "x"', "blocked"),
        ("1 / (args.discount - 5) > 0", "undecided"),
        ('args.discount > "4"', "undecided"),
        ("args.discount", "undecided"),
        # A guard sees only what was recorded before it.
        ('some r in results satisfies r.step = "lookup"', "green"),
        ('some r in results satisfies r.step = "draft"', "blocked"),
        ('results[-1].output.tier = "gold" and input.data.region = "华东"', "green"),
        ('log.region = "华东"', "green"),
    ],
)
def test_what_history_makes_of_a_precondition(one_order, condition, expected):
    assert verdict(one_order, shop(requires={"draft": condition})) == [expected]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("input.data.buyer = input.data.payer", "green"),
        ("input.data.buyer = input.data.other", "blocked"),
        ('input.data.buyer != "someone"', "undecided"),
        ('starts with(input.data.buyer, "a")', "undecided"),
        ("input.data.hidden != null", "green"),
        ("input.data.hidden = input.data.hidden", "undecided"),
    ],
)
def test_a_pseudonym_can_only_be_compared_with_another(stored, condition, expected):
    one, other = (f"{PSEUDONYM_PREFIX}{digit * 24}⟧" for digit in "12")
    tasks = stored(order(SHOP, "t", buyer=one, payer=one, other=other, hidden=MASK))
    assert verdict(tasks, shop(requires={"draft": condition})) == [expected]


def test_now_is_the_recorded_time(stored):
    def at(year):
        run = Recorder(SHOP, task=str(year), clock=lambda: datetime(year, 1, 1, tzinfo=UTC))
        draft(run, 5)
        return win(run)

    candidate = shop(requires={"draft": 'today() < date("2020-06-01")'})
    assert verdict(stored(at(2020), at(2021)), candidate) == ["green", "blocked"]


def test_a_criterion_and_the_order_of_steps_block(stored):
    tasks = stored(order(SHOP, "t"))
    assert verdict(tasks, shop(criteria={"none": "sales.order.discount = 0"})) == ["blocked"]
    assert verdict(tasks, shop(after={"lookup": "draft"})) == ["blocked"]
    assert verdict(tasks, shop(after={"draft": "lookup"})) == ["green"]
    assert verdict(tasks, shop(required=["send"])) == ["blocked"]
    assert verdict(tasks, shop(steps=STEPS[1:])) == ["blocked"]


@pytest.mark.parametrize(
    "demand",
    [
        {"required": ["verify"]},
        {"after": {"draft": "verify"}},
        {"requires": {"draft": 'some r in results satisfies r.step = "verify"'}},
    ],
)
def test_a_step_that_did_not_exist_then_is_undecided(stored, demand):
    candidate = shop(steps=(*STEPS, "verify"), **demand)
    assert verdict(stored(order(SHOP, "t")), candidate) == ["undecided"]


@pytest.mark.parametrize(
    ("status", "expected", "prevented"),
    [("failed", "green", 1), ("uncertain", "blocked", 0), ("ok", "blocked", 0)],
)
def test_only_a_step_that_definitely_failed_yields_no_finding(stored, status, expected, prevented):
    run = task(SHOP, "t")
    run.step("notify", {}, status=status)
    result = lab.replay(stored(win(run)), SHOP, shop(requires={"notify": "false"}))
    assert result.attempts.select("candidate", "errors_prevented").rows() == [(expected, prevented)]


@pytest.mark.parametrize(("status", "expected"), [("failed", "green"), ("uncertain", "blocked")])
def test_an_uncertain_write_counts_as_done_for_later_rules(stored, status, expected):
    run = task(SHOP, "t")
    run.step("notify", {}, status=status)
    run.step("notify", {}, {})
    once = shop(requires={"notify": 'count(results[step = "notify"]) = 0'})
    assert verdict(stored(win(run)), once) == [expected]


def test_a_failed_step_does_not_satisfy_the_order(stored):
    run = task(SHOP, "t")
    run.step("lookup", {}, status="failed")
    draft(run, 5)
    assert verdict(stored(win(run)), shop(after={"draft": "lookup"})) == ["blocked"]


def graded(activity, name, ending=win):
    run = task(activity, name)
    draft(run, 5)
    assert run.step("grade").value == "low"
    return ending(run)


def test_a_written_conclusion_diverges_and_catches_only_with_the_corrected_value(stored):
    old, new = (
        shop(decisions=d, decision_steps={"grade": "Grade"}) for d in (GRADE, STRICTER_GRADE)
    )
    tasks = stored(
        graded(old, "won"),
        graded(old, "corrected", lambda run: fail(run, corrections={"grade": "high"})),
        graded(old, "otherwise", lambda run: fail(run, corrections={"grade": "medium"})),
        graded(old, "unexplained", fail),
    )
    result = lab.replay(tasks, old, new)
    assert result.attempts["candidate"].to_list() == ["diverged"] * 4
    assert result.attempts["change"].to_list() == ["lost", "caught", "unknown", "unknown"]


def test_a_conclusion_that_only_guards_read_is_evaluated_again(stored):
    guard = {"grade": 'Grade in ("low", "high")'}
    old, new = (shop(decisions=d, criteria=guard) for d in (GRADE, STRICTER_GRADE))
    assert verdict(stored(order(old, "t")), new, old) == ["green"]


def test_an_emitted_conclusion_diverges(stored):
    port = "[ports.grade]\nvalue = 'Grade'\n"
    old, new = (shop(decisions=d, contract=port) for d in (GRADE, STRICTER_GRADE))
    assert verdict(stored(order(old, "a"), order(old, "b", 1)), new, old) == ["diverged", "green"]


def test_a_conclusion_that_chose_the_port_diverges(stored):
    ports = "".join(
        f"[ports.{g}]\ngroup = 'g'\nwhen = 'Grade = \"{g}\"'\n" for g in ("low", "high")
    )
    old, new = (shop(decisions=d, contract=ports) for d in (GRADE, STRICTER_GRADE))
    assert verdict(stored(order(old, "a"), order(old, "b", 1)), new, old) == ["diverged", "green"]


def test_a_call_decided_alike_is_saved_and_another_answer_diverges(stored):
    def asked(name, amount, answer):
        run = task(SHOP, name)
        run.step("approve", {"amount": amount}, answer)
        return win(run)

    table = {"Small": ("args.amount", {"< 100": '"yes"'})}
    candidate = shop(decisions=table, contract="decided_by = 'Small'\n")
    tasks = stored(asked("alike", 5, "yes"), asked("unlike", 5, "no"), asked("left", 500, "no"))
    result = lab.replay(tasks, SHOP, candidate)
    assert result.attempts["change"].to_list() == ["kept", "lost", "kept"]
    assert result.attempts["breakpoints_saved"].to_list() == [1, 0, 0]
    assert result.verdict["breakpoints_saved"] == 1


def test_a_judgement_carries_over_while_its_criterion_is_unchanged(stored):
    def reviewed(text, **more):
        return shop(
            contract=f"[criteria.tone]\nlevel = 'L4'\nreviewer = 'lead'\ntext = '{text}'", **more
        )

    old = reviewed("It is polite.")
    run = task(old, "t")
    draft(run, 5)
    assert not run.submit()
    run.judge("tone", True, by="lead")
    tasks = stored(win(run))
    assert verdict(tasks, old, old) == ["green"]
    assert verdict(tasks, reviewed("It is polite.", requires={"draft": "true"}), old) == ["green"]
    assert verdict(tasks, reviewed("It is polite and brief."), old) == ["undecided"]
    assert verdict(stored(order(SHOP, "u")), old) == ["undecided"]


def reworked(redo):
    run = task(SHOP, "t")
    run.ask("draft", {"discount": 30})
    run.write("sales.order", {"discount": 30, "note": "as agreed"})
    run.finish("draft")
    run.submit()
    run.reject("too much")
    redo(run)
    return win(run)


@pytest.mark.parametrize(
    ("redo", "expected"),
    [
        (lambda run: draft(run, 5, note="lower"), "kept"),
        (lambda run: (run.drop("sales.order"), draft(run, 5)), "kept"),
        (lambda run: draft(run, 5), "lost"),
        (lambda run: run.step("lookup"), "lost"),
    ],
    ids=["overwritten", "dropped", "one field stands", "all stands"],
)
def test_a_finding_follows_its_writes_into_the_win(stored, redo, expected):
    candidate = shop(requires={"draft": "args.discount <= 10"})
    assert changes(lab.replay(stored(reworked(redo)), SHOP, candidate), "t") == ["caught", expected]


@pytest.mark.parametrize(
    ("step", "status", "withdrawn", "expected"),
    [
        ("send", "intent", False, "lost"),
        ("send", "intent", True, "kept"),
        ("notify", "ok", False, "lost"),
        ("lookup", "ok", False, "kept"),
    ],
)
def test_a_finding_follows_its_intents_and_effects(stored, step, status, withdrawn, expected):
    run = task(SHOP, "t")
    run.step(step, {}, status=status)
    run.submit()
    run.reject()
    if withdrawn:
        run.withdraw(step)
    draft(run, 5)
    result = lab.replay(stored(win(run)), SHOP, shop(requires={step: "false"}))
    assert changes(result, "t") == ["caught", expected]


def test_a_new_criterion_that_blocks_only_the_rejected_attempt_keeps_the_win(stored):
    tasks = stored(reworked(lambda run: draft(run, 5)), *wins(SHOP))
    result = lab.replay(tasks, SHOP, shop(criteria={"small": "sales.order.discount <= 10"}))
    assert changes(result, "t") == ["caught", "kept"]
    assert result.gate == "pass"


@pytest.mark.parametrize(
    ("step", "expected"), [("lookup", "caught"), ("notify", "missed"), ("send", "missed")]
)
def test_a_finding_at_or_after_the_labelling_entry_catches_nothing(stored, step, expected):
    run = Recorder(task="t")
    asked = [run.step(name, {}) for name in ("lookup", "notify", "send")]
    run.end("finished")
    tasks = stored(run)
    label = {"from_entry": asked[1].seq}
    tasks.append([lab.Entry(task="t", seq=99, type="signal", status="failure", detail=label)])
    assert changes(lab.replay(tasks, SHOP, shop(requires={step: "false"})), "t") == [expected]


def test_an_events_own_attributes_are_args_until_it_is_allowed(stored):
    run = Recorder(task="t", data={"amount": 1})
    run.step("notify", {"amount": 2})
    run.step("send", {})
    candidate = shop(
        requires={"notify": "log.amount = 1 and args.amount = 2", "send": "log.amount = 2"}
    )
    assert verdict(stored(run), candidate) == ["green"]


def test_the_draft_lies_over_later_changes_of_the_ledger(stored):
    run = task(SHOP, "t")
    draft(run, 5)
    run.see("sales.order", {"discount": 50, "coupon": "spring"})
    candidate = shop(
        criteria={"both": 'sales.order.discount = 5 and sales.order.coupon = "spring"'}
    )
    assert verdict(stored(win(run)), candidate) == ["green"]


def test_a_rule_that_was_undecided_live_reproduces(stored):
    unsure = shop(requires={"draft": 'args.note != "x"'})
    run = task(unsure, "t")
    assert not draft(run, 5)
    assert draft(run, 5, note="fine")
    assert verdict(stored(win(run)), unsure, unsure) == ["green"]


def test_a_refusal_that_the_candidate_cannot_decide_is_undecided(stored):
    old, new = (shop(requires={"notify": condition}) for condition in ("false", "args.never"))
    refused, failed = task(old, "refused"), task(SHOP, "failed")
    refused.step("notify")
    failed.step("notify", status="failed")
    attempts = lab.replay(stored(win(refused), win(failed)), old, new).attempts
    assert attempts.select("change", "errors_prevented").rows() == [("unknown", 0), ("kept", 0)]


def test_a_call_that_the_candidate_would_make_and_history_lacks_is_undecided(stored):
    old, new = (
        shop(decisions={"Small": answer}, contract="decided_by = 'Small'\n")
        for answer in ('"yes"', "null")
    )
    run = task(old, "t")
    assert run.step("approve").decided
    assert verdict(stored(win(run)), new, old) == ["undecided"]


def test_a_port_that_was_never_recorded_is_undecided(stored):
    run = Recorder(task="t")
    run.end("finished")
    assert verdict(stored(run), shop(contract="[ports.grade]\nvalue = '1'\n")) == ["undecided"]


def test_a_command_that_the_model_refuses_blocks(stored):
    run = Recorder(task="t")
    run.command("disable", "draft")
    assert verdict(stored(run), SHOP) == ["blocked"]


@pytest.fixture(scope="module")
def busy_order(tmp_path_factory):
    run = Recorder(task="t", data={"vip": True})
    run.step("lookup", {"id": 1}, {"tier": "gold"})
    run.step("notify", {"to": "buyer"}, {"sent": True})
    run.call("approve", {"amount": 900})
    run.finish("approve", {"ok": False})
    run.event("reply", {"angry": True})
    run.ask("send")
    run.step("draft")
    tasks = lab.Dataset.writer(tmp_path_factory.mktemp("busy") / "tasks")
    tasks.append(win(run).rows)
    return tasks


@pytest.mark.parametrize(
    "fact",
    [
        "log.amount = 900",
        'count(results[step = "send"]) = 1',
        "count(get entries(log)) = 4",
        'results[step = "approve"][-1].input.amount = 900',
        'results[step = "approve"][-1].output.ok = false',
        "some r in results satisfies r.output.angry",
        'count(results[step in ("lookup", lower case("NOTIFY"))]) = 2',
        'count(results[step = "notify"]) = results[step = "lookup"][-1].input.id',
        'some r in results satisfies r.step = "lookup" and count(results[step = "notify"]) = 1',
        'count(results[step = "lookup" and count(results[step = "notify"]) = 1]) = 1',
    ],
)
def test_a_rule_sees_all_that_it_reads(busy_order, fact):
    assert verdict(busy_order, shop(requires={"draft": fact})) == ["green"]


@pytest.mark.parametrize(
    ("concluded", "answers"),
    [
        ("{ok: true}", [{"ok": True, "note": None}, {"ok": 1}]),
        ("1", [1.0, True]),
    ],
)
def test_conclusions_are_compared_as_feel_values(stored, concluded, answers):
    runs = [task(SHOP, name) for name in ("alike", "unlike")]
    for run, answer in zip(runs, answers, strict=True):
        run.step("approve", {}, answer)
    new = shop(decisions={"Yes": concluded}, contract="decided_by = 'Yes'\n")
    assert verdict(stored(*map(win, runs)), new) == ["green", "diverged"]


def calls(name, *answers, then=("request", "draft")):
    """Calls `approve` once for each status, where None is no answer."""
    rows = [Row(name, 0, "start")]
    for status in answers:
        rows.append(Row(name, seq := len(rows), "call", "approve", "allowed", {"fate": status}))
        if status:
            rows.append(Row(name, seq + 1, "answer", "approve", status, {}, seq))
    return [*rows, Row(name, len(rows), *then, "allowed")]


def test_a_person_may_be_called_again_before_they_answer(stored):
    tasks = stored()
    tasks.append(calls("again", None, "ok") + calls("once", "ok"))
    assert verdict(tasks, shop(after={"draft": "approve"})) == ["green", "green"]


def test_a_prevented_error_leaves_an_earlier_call_open(stored):
    tasks = stored()
    for name, answers in {"open": [None], "open, then prevented": [None, "failed"]}.items():
        tasks.append(calls(name, *answers, then=("submit", "")))
    new = shop(requires={"approve": 'args.fate != "failed"'})
    attempts = lab.replay(tasks, SHOP, new).attempts
    assert attempts.select("candidate", "errors_prevented").rows() == [
        ("blocked", 0),
        ("blocked", 1),
    ]
