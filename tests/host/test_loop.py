"""The agent loop, and each incident that the production engine's ports record."""

import sys

import pytest

from lab.errors import InputError, UsageError
from lab.host import (
    Command,
    Do,
    Drop,
    Host,
    Judge,
    Listen,
    Mock,
    Recorder,
    Say,
    Submit,
    Turn,
    UseSkill,
    Write,
    script_tool,
)
from lab.host.ports import Lesson
from tests.host.kit import (
    ONCE_DRAFTED,
    ORDER,
    draft,
    host_of,
    mocks,
    nested,
    of,
    orders,
    started,
    told,
    turned_down,
)

SKILL = {
    "skills/pricing/SKILL.md": "---\nname: pricing\ndescription: When pricing.\n---\nRound down.",
    "skills/pricing/references/table.md": "The long table.",
    "skills/pricing/scripts/look_up.py": (
        "import json, os, sys\n"
        "price = len(json.load(sys.stdin)['id'])\n"
        "print(json.dumps({'price': price, 'sale': 'HOME' in os.environ}))"
    ),
}


def watched(*turns, look, activity=None, **ports):
    """Runs the turns, and gives what `look` made of the context on each."""
    seen = []

    def decide(context):
        seen.append(look(context))
        return turns[context.turn - 1] if context.turn <= len(turns) else Submit()

    return host_of(decide, activity, **ports).start(ORDER), seen


def test_data_that_does_not_fit_starts_nothing():
    host = host_of([])
    with pytest.raises(InputError, match="'id' is a required property"):
        host.start({"note": "x"}, task="t")
    assert host.store.running() == []


def test_a_case_needs_an_agent():
    with pytest.raises(UsageError, match="needs an agent"):
        Host(orders()).start(ORDER)


def test_a_task_id_is_used_once():
    host = host_of([draft()])
    host.start(ORDER, task="t").release()
    with pytest.raises(UsageError, match="of this id already"):
        host.start(ORDER, task="t")


def test_the_agent_is_told_its_tools_and_what_it_may_write():
    _, seen = watched(draft(), look=lambda c: (c.tools, c.writable, c.enabled, c.manual))
    tools, writable, enabled, manual = seen[0]
    assert tools["look_up"].input["required"] == ["id"]
    assert tools["notify"].effect == "write"
    assert {name: list(each.fields) for name, each in writable.items()} == {
        "shop.order": ["amount", "remark"],
        "shop.lines": ["sku", "count"],
    }
    assert set(enabled) == {"look_up", "draft", "notify", "ping", "approve"}
    assert "Draft the order" in manual
    assert "args.amount <= 100" in manual


def test_the_agent_reads_its_own_writes_and_sees_the_lights():
    _, seen = watched(
        draft(5), look=lambda c: (c.data["shop.order"]["amount"], not c.outlook.lights["drafted"])
    )
    assert seen == [(None, False), (5, True)]


def test_a_write_that_changes_nothing_says_so():
    write = Write("shop.order", {"amount": 5})
    task, seen = watched(
        write, Write("shop.order", {"amount": 5.0}), look=lambda c: c.window[-1].name
    )
    assert told(task, "unchanged") == [{"object": "shop.order", "key": {}}]
    assert seen[2] == "unchanged"


def test_rewriting_the_same_row_for_ever_stalls():
    task = host_of(lambda _: Write("shop.order", {"amount": 5})).start(ORDER)
    assert task.ending == "stalled"
    assert of(task, "end")[0].detail["turns"] == 6


def test_dropping_a_row_that_is_not_drafted_says_so():
    line = Write("shop.lines", {"sku": "x"}, {"line": "DAG-R0"})
    turns = line, Drop("shop.lines", {"line": "DAG"}), Drop("shop.lines", line.key), draft()
    task, seen = watched(*turns, look=lambda c: len(c.data["shop.lines"]))
    assert "nothing was dropped" in turned_down(task)[0]
    assert "DAG-R0" in turned_down(task)[0]
    assert seen[:4] == [0, 1, 1, 0]
    assert len(of(task, "drop")) == 1


@pytest.mark.parametrize(
    ("write", "reason"),
    [
        (Write("bank.account", {"amount": 1}), "does not let it write `bank.account`"),
        (Write("shop.stock", {"left": 1}), "does not let it write `shop.stock`"),
        (Write("shop.order", {"amont": 1}), "did you mean `amount`"),
        (Write("shop.order", {"amount": "ten"}), "is not of type"),
        (Write("shop.lines", {"sku": "x"}), "the key of `shop.lines` is line"),
        (Write("shop.lines", {"line": 2}, {"line": 1}), "part of the key"),
    ],
)
@pytest.mark.parametrize("in_a_step", [False, True])
def test_an_undeclared_write_is_turned_down(write, reason, in_a_step):
    task = started(Do("draft", {"amount": 1}, (write,)) if in_a_step else write, draft())
    assert reason in turned_down(task)[0]
    assert [entry.detail["patch"] for entry in of(task, "write")] == [{"amount": 10}]
    assert [entry.status for entry in of(task, "request")] == ["allowed"]


@pytest.mark.parametrize(
    ("action", "reason"),
    [
        (Do("wire_money"), "nor on the tool whitelist"),
        (Do("look_up", {"id": 5}), "do not fit the tool"),
        (Do("approve"), "needs context"),
        (Listen("receipt"), "it is not declared"),
        (Judge("drafted", True), "the engine computes it"),
        (Judge("anything", True), "only a semantic condition"),
        (Command("complete", "draft"), "the commands for it are plan"),
        (UseSkill("juggling"), "there is none"),
        (Turn(), "no action"),
    ],
)
def test_what_the_host_turns_down_is_never_recorded_as_the_engines_refusal(action, reason):
    task = started(action, draft())
    assert reason in turned_down(task)[0]
    assert not [entry for entry in task.entries if entry.status == "refused"]
    assert not of(task, "judgement")
    assert [card.kind for card in task.cards] == ["release"]
    assert not task.listening


def test_the_engines_refusal_is_recorded_and_explained():
    task, seen = watched(draft(500), draft(50), look=lambda c: c.window[-1].detail)
    assert [entry.status for entry in of(task, "request")] == ["refused", "allowed"]
    assert "args.amount <= 100" in seen[1]["reason"]
    assert len(of(task, "write")) == 1


def test_actions_after_a_refused_one_are_not_done():
    task = started(Turn((draft(500), Do("ping"))), draft())
    assert not of(task, "request", "ping")
    assert told(task, "not done")[0]["actions"][0]["step"] == "ping"


def test_the_agent_judges_a_semantic_precondition_on_record():
    polite = '<condition language="urn:replay-lab:semantic">The tone is polite.</condition>'
    notify = Do("notify", {"to": "x"})
    task, seen = watched(
        notify,
        Judge("s2", True, "It says please."),
        notify,
        draft(),
        look=lambda c: c.to_judge,
        activity=orders(steps={"notify": polite}),
    )
    assert seen[0] == {"s2": "The tone is polite."}
    assert [entry.status for entry in of(task, "request", "notify")] == ["refused", "allowed"]
    assert of(task, "judgement")[0].detail["reason"] == "It says please."


def test_a_skill_loads_on_demand_and_is_stamped():
    turns = UseSkill("pricing"), UseSkill("pricing", "references/table.md"), draft()
    activity = orders(files=SKILL)
    task, seen = watched(
        *turns, look=lambda c: (c.skills, list(c.loaded.values())), activity=activity
    )
    assert seen[0] == ({"pricing": "When pricing."}, [])
    assert [text.strip() for text in seen[2][1]] == ["Round down.", "The long table."]
    assert task.entries[0].envelope.skills == {}
    assert of(task, "request")[0].envelope.skills == {
        "pricing": activity.skills["pricing"].hash[:12]
    }


def test_a_skills_script_runs_only_as_a_registered_tool():
    activity, look_up = orders(files=SKILL), Do("look_up", ORDER)
    unregistered = started(look_up, activity=activity, tools={})
    assert [card.kind for card in unregistered.cards] == ["execute"]
    tool = script_tool(activity, "skills/pricing/scripts/look_up.py")
    task = started(look_up, draft(), activity=activity, tools={"look_up": tool})
    assert of(task, "result", "look_up")[0].detail == {"price": 3, "sale": False}


def test_lessons_reach_the_agent_and_sealed_tasks_are_distilled():
    class Memory:
        def __init__(self):
            self.sealed = []

        def lessons(self, activity, position, limit):
            return [Lesson("verdict", f"{activity} {n}") for n in range(9)]

        def distill(self, entries):
            self.sealed.append(entries[-1].type)

    markup = {
        "items": """<planItem id="m" definitionRef="md">
            <entryCriterion sentryRef="once_drafted"/></planItem>""",
        "sentries": ONCE_DRAFTED,
        "definitions": '<milestone id="md" name="Drafted"/>',
    }
    memory, activity = Memory(), orders("[harness]\nlessons = 2", **markup)
    task, seen = watched(draft(), look=lambda c: c.lessons, activity=activity, memory=memory)
    assert [lesson.statement for lesson in seen[0]] == ["订单 0", "订单 1"]
    assert len(memory.sealed) == 1
    assert task.cards[0].context["milestones"] == ["Drafted"]
    task.release()
    assert memory.sealed[1:] == ["end"]


def test_the_stall_breaker_looks_further_back_than_the_window():
    def stubborn(context):
        assert len(context.window) <= 3
        return Submit() if context.turn % 4 == 0 else Say(f"Nearly there, {context.turn}")

    task = host_of(stubborn, orders("[harness]\nmemory_window = 3")).start(ORDER)
    assert task.ending == "stalled"
    assert len(of(task, "submit")) == 5
    assert "`drafted`" in of(task, "end")[0].detail["reason"]
    assert task.ports == {}


@pytest.mark.parametrize("tool", [Mock({"price": 1}), Mock(error="down")])
def test_repeating_a_call_that_gives_nothing_new_stalls(tool):
    task = host_of(lambda _: Do("look_up", ORDER), tools={"look_up": tool}).start(ORDER)
    assert task.ending == "stalled"


@pytest.mark.parametrize(("budget", "turns"), [("max_turns = 7", 7), ("max_tokens = 250", 3)])
def test_a_spent_budget_exhausts_the_task(budget, turns):
    def chatty(context):
        return Turn((Say(str(context.turn)),), tokens=100)

    task = host_of(chatty, orders(f"[harness]\n{budget}")).start(ORDER)
    assert (task.ending, len(told(task, "report"))) == ("exhausted", turns)


def test_a_tool_gets_no_nulls_and_history_gets_them_all():
    tools = mocks()
    task = started(Do("look_up", ORDER | {"exact": None}), draft(), tools=tools)
    assert tools["look_up"].calls == [ORDER]
    assert task.entries[0].detail["data"] == {"id": "A-1", "note": None}
    assert of(task, "request")[0].detail == {"id": "A-1", "exact": None}
    assert of(task, "result")[0].detail == {"price": 7, "sale": None}


def broken(**args):
    raise TimeoutError("no reply")


@pytest.mark.parametrize(
    ("step", "tool", "status", "error"),
    [
        ("look_up", broken, "failed", "TimeoutError: no reply"),
        ("look_up", Mock({"price": "seven"}), "failed", "does not fit the contract"),
        ("look_up", Mock(object()), "failed", "TypeError"),
        ("ping", Mock(error="refused"), "failed", "refused"),
        ("ping", lambda: None, "failed", "does not take these arguments"),
        ("look_up", lambda id: sys.exit(0), "failed", "SystemExit"),
        ("look_up", Mock({"price": 1, "more": nested(79)}), "failed", "nested more than 80 deep"),
        ("ping", broken, "uncertain", "TimeoutError: no reply"),
    ],
)
def test_a_write_that_breaks_off_is_uncertain_and_a_read_has_failed(step, tool, status, error):
    failing = Do(step, ORDER, (Write("shop.order", {"remark": "x"}),))
    task = started(failing, draft(), tools={step: tool})
    result = of(task, "result", step)[0]
    assert result.status == status
    assert error in result.detail["error"]
    assert len(of(task, "write")) == 1


def test_a_function_that_asks_for_a_float_gets_one():
    def look_up(id, rate: float):
        return {"price": rate * 2.0}

    task = started(Do("look_up", ORDER | {"rate": 1.25}), draft(), tools={"look_up": look_up})
    assert of(task, "result")[0].detail["price"] == 2.5


def test_a_misspelt_tool_is_named():
    with pytest.raises(UsageError, match="did you mean `look_up`"):
        Host(orders(), tools={"lookup": Mock()})


async def asynchronous(id):
    return {"price": 1}


@pytest.mark.parametrize("tool", [asynchronous, {"price": 1}])
def test_a_tool_is_a_plain_function(tool):
    with pytest.raises(UsageError, match="`look_up` is not a plain function"):
        Host(orders(), tools={"look_up": tool})


@pytest.mark.parametrize("taker", [Host, Recorder])
def test_a_path_is_no_activity(taker):
    with pytest.raises(UsageError, match=r"lab\.open_activity"):
        taker("orders")


def test_a_read_that_the_model_starts_needs_no_agent():
    activity = orders(
        '[tools.fetch]\neffect = "read"\ninput.properties.id.type = "string"',
        items='<planItem id="a" definitionRef="ad"/>',
        definitions='<task id="ad" name="fetch"/>',
    )
    fetch = Mock({"found": True})
    task = started(draft(), activity=activity, tools={"fetch": fetch})
    assert fetch.calls == [ORDER]
    assert [entry.name for entry in of(task, "result")] == ["fetch", "draft"]
