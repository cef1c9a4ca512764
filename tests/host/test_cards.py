"""Calls to people, listeners, deadlines and the owner's controls."""

from datetime import timedelta

import pytest

from lab.errors import UsageError
from lab.host import Do, Listen, ScriptedDesk, Submit, TerminalDesk, VirtualClock, Write
from tests.host.kit import (
    ONCE_DRAFTED,
    ORDER,
    RELEASE,
    draft,
    host_of,
    of,
    orders,
    started,
    told,
    turned_down,
)

APPROVE = Do("approve", {"amount": 120})
DAY = timedelta(days=1)


def counting(*turns):
    asked = []

    def decide(context):
        asked.append(context.turn)
        return turns[context.turn - 1] if context.turn <= len(turns) else Submit()

    return decide, asked


def test_a_card_goes_to_its_role_with_its_context():
    task = host_of([APPROVE], people={"manager": "u-17"}).start(ORDER, "急")
    (card,) = task.cards
    assert (card.kind, card.to, card.question) == ("decide", "u-17", "May we?")
    assert card.context == {"task": ORDER, "message": "急", "basis": {"amount": 120}}
    assert "draft" in told(task, "breakpoint")[0]["enabled"]


def test_no_model_is_asked_while_a_card_is_open():
    decide, asked = counting(APPROVE, draft())
    task = host_of(decide).start(ORDER)
    task.tick()
    task.say("Any news?")
    task.deliver("reply", "e1", {"text": "hello"})
    task.pause()
    task.resume()
    task.run()
    assert asked == [1]
    task.answer(task.cards[0], {"amount": 90})
    assert asked == [1, 2, 3]


@pytest.mark.parametrize(
    ("answer", "by", "complaint"),
    [
        ({"amount": "lots"}, None, "does not fit the card: `amount`"),
        ({}, None, "'amount' is a required property"),
        ({"amount": 1}, "passer-by", "is for `manager`"),
        ({"amount": float("nan")}, None, "cannot be recorded"),
    ],
)
def test_a_bad_answer_leaves_the_card_open(answer, by, complaint):
    task = started(APPROVE, draft())
    before = len(task.entries)
    with pytest.raises(UsageError, match=complaint):
        task.answer(task.cards[0], answer, by=by)
    assert (len(task.entries), task.cards[0].name) == (before, "approve")


def test_a_card_is_answered_once_and_the_answer_is_on_record():
    task = started(APPROVE, draft())
    card = task.cards[0]
    task.answer(card, {"amount": 90}, reason="Good customer.")
    with pytest.raises(UsageError, match="not open"):
        task.answer(card, {"amount": 1})
    (answer,) = of(task, "answer")
    assert (answer.detail, answer.side) == ({"amount": 90, "remark": None}, "human")
    assert of(task, "message", "reply")[0].detail == {
        "card": "1",
        "by": "manager",
        "reason": "Good customer.",
    }


def test_entered_data_goes_straight_into_the_draft():
    task = started(Do("approve", {"why": "new"}, enter=Write("shop.order")))
    task.answer(task.cards[0], {"amount": 42})
    assert task.cards[0].context["ports"] == {"order": {"amount": 42, "remark": None}}
    assert of(task, "write")[0].ref == of(task, "call")[0].seq


def test_the_cap_on_calls_holds_and_spares_the_release_card():
    calls = [Do("approve", {"n": n}) for n in range(3)]
    desk = ScriptedDesk({"approve": {"amount": 1}, "release": RELEASE})
    task = host_of([*calls, draft()]).run(ORDER, desk=desk)
    assert len(of(task, "call")) == 2
    assert "cap on calls" in turned_down(task)[0]
    assert task.ending == "released"


def test_a_missing_tool_becomes_an_execute_card_and_does_not_fail():
    task = started(Do("look_up", ORDER), draft(), tools={})
    (card,) = task.cards
    assert (card.kind, card.context["basis"]) == ("execute", ORDER)
    assert task.recorder.run.states["look_up"] == "active"
    with pytest.raises(UsageError, match="'price' is a required property"):
        task.answer(card, {})
    task.answer(card, {"price": 3})
    assert task.recorder.view["results"][0]["output"]["price"] == 3


def test_an_unanswered_card_escalates_and_then_blocks():
    activity = orders('[harness]\ncards = { deadline = "P1D", escalate = ["director"] }')
    clock = VirtualClock()
    task = started(APPROVE, activity=activity, clock=clock)
    clock.advance(DAY - timedelta(seconds=1))
    task.tick()
    assert task.cards[0].to == "manager"
    clock.advance(timedelta(seconds=1))
    task.tick()
    assert task.cards[0].to == "director"
    clock.advance(DAY)
    task.answer(task.cards[0], {"amount": 1})
    assert task.ending == "blocked"
    assert [entry.status for entry in of(task, "answer")] == ["failed"]


def test_escalation_never_hands_over_the_release():
    clock = VirtualClock()
    activity = orders('[harness]\ncards = { deadline = "P1D", escalate = ["director"] }')
    task = started(draft(), activity=activity, clock=clock)
    clock.advance(DAY)
    task.tick()
    assert told(task, "escalated")[0]["to"] == "director"
    with pytest.raises(UsageError, match="is for `owner`"):
        task.answer(task.cards[0], RELEASE, by="director")


def test_a_listener_waits_for_its_event_which_counts_once():
    task = started(Listen("reply"), draft())
    assert task.state == "waiting for reply"
    task.deliver("reply", "e1", {"text": "yes"})
    after = task.entries
    task.deliver("reply", "e1", {"text": "yes, again"})
    assert task.entries == after
    assert [entry.detail for entry in of(task, "event")] == [{"text": "yes", "cancelled": None}]
    assert task.state == "waiting for release"


def test_an_event_that_came_early_is_not_waited_for():
    task = started(APPROVE, Listen("reply"), draft())
    task.deliver("reply", "e1")
    task.answer(task.cards[0], {"amount": 1})
    assert task.state == "waiting for release"


@pytest.mark.parametrize(
    ("listener", "data", "complaint"),
    [("repy", None, "did you mean `reply`"), ("reply", {"text": 5}, "does not fit")],
)
def test_a_bad_event_is_refused(listener, data, complaint):
    task = started(Listen("reply"))
    with pytest.raises(UsageError, match=complaint):
        task.deliver(listener, "e1", data)
    assert not of(task, "event")


def test_a_listener_without_a_deadline_cannot_be_set():
    task = started(Listen("someday"), draft(), activity=orders("[listeners.someday]"))
    assert "without a deadline" in turned_down(task)[0]


@pytest.mark.parametrize(
    ("declared", "ending", "events"),
    [("", "blocked", 0), ('then = "continue"', "released", 0), ('event = "time"', "released", 1)],
)
def test_silence_ends_as_declared(declared, ending, events):
    activity = orders(f'[listeners.later]\ndeadline = "PT1H"\n{declared}')
    host = host_of([Listen("later"), draft()], activity)
    task = host.run(ORDER, desk=ScriptedDesk({"release": RELEASE}))
    assert (task.ending, len(of(task, "event"))) == (ending, events)
    assert task.entries[-1].time - task.entries[0].time == timedelta(hours=1)


def test_a_timer_of_the_model_rings_on_the_virtual_clock():
    activity = orders(
        items='<planItem id="c" definitionRef="cd"/>',
        definitions="""<timerEventListener id="cd" name="cooled">
            <timerExpression>PT3H</timerExpression></timerEventListener>""",
    )
    task = host_of([draft(), Listen("cooled")], activity).run(
        ORDER, desk=ScriptedDesk({"release": RELEASE})
    )
    assert of(task, "event", "cooled")[0].time - task.entries[0].time == timedelta(hours=3)
    assert task.ending == "released"


def test_an_event_is_kept_until_the_model_listens_for_it():
    activity = orders(
        items="""<planItem id="w" definitionRef="wd">
            <entryCriterion sentryRef="once_drafted"/></planItem>""",
        sentries=ONCE_DRAFTED,
        definitions="""<stage id="wd" name="Wait"><planItem id="r" definitionRef="rd"/>
            <userEventListener id="rd" name="reply"/></stage>""",
    )
    task = started(APPROVE, draft(), activity=activity)
    task.deliver("reply", "e1")
    assert not of(task, "event")
    task.answer(task.cards[0], {"amount": 1})
    assert "occur" in [entry.status for entry in of(task, "transition", "reply")]


def test_what_comes_during_a_pause_is_delivered_after_it_and_deadlines_wait():
    clock = VirtualClock()
    task = started(Listen("reply"), draft(), clock=clock)
    task.pause()
    clock.advance(100 * DAY)
    task.deliver("reply", "e1")
    task.deliver("reply", "e1")
    assert (task.state, of(task, "event"), task.next_deadline) == ("suspended", [], None)
    task.resume()
    assert len(of(task, "event")) == 1
    assert not told(task, "escalated")
    assert task.state == "waiting for release"


def test_a_release_given_during_a_pause_waits_for_its_end():
    task = started(draft())
    task.pause()
    task.release()
    assert task.ending is None
    task.resume()
    assert task.ending == "released"


def test_a_stop_takes_back_the_release_card_and_the_agent_hears_why():
    heard = []

    def decide(context):
        heard.extend(e.detail["comment"] for e in context.window if e.status == "stop")
        return draft() if context.turn == 1 else Submit()

    task = host_of(decide).start(ORDER)
    first = task.cards[0]
    task.stop("Wrong customer.")
    assert task.cards == []
    task.resume()
    assert heard == ["Wrong customer."]
    assert task.cards[0].id != first.id


def test_a_stop_from_within_a_tool_takes_effect_before_the_next_turn():
    tasks = []

    def look_up(id):
        tasks[0].stop("Enough.")
        return {"price": 1}

    tasks.append(started(APPROVE, Do("look_up", ORDER), draft(), tools={"look_up": look_up}))
    tasks[0].answer(tasks[0].cards[0], {"amount": 1})
    assert tasks[0].is_suspended
    assert not of(tasks[0], "request", "draft")


def test_a_terminated_task_takes_nothing_more():
    task = started(draft())
    task.terminate("Not needed.")
    task.deliver("reply", "late")
    assert (task.ending, task.entries[-1].type, task.ports) == ("terminated", "end", {})
    with pytest.raises(UsageError, match="has ended"):
        task.say("Hello?")


def test_the_time_budget_ends_a_long_wait():
    host = host_of([APPROVE], orders('[harness]\nmax_time = "PT5H"'))
    task = host.run(ORDER, desk=ScriptedDesk({}))
    assert task.ending == "exhausted"
    assert task.entries[-1].time - task.entries[0].time == timedelta(hours=5)


def test_cards_and_events_are_answered_at_the_terminal():
    typed = iter(["lots", "", "90", "好", "soon", "no", "Reject", "Too high.", "release"])
    said = []
    desk = TerminalDesk(ask=lambda prompt: next(typed), say=said.append)
    task = host_of([Do("approve", {"why": "\x1b[2J\u202e"}), Listen("reply"), draft()]).run(
        ORDER, desk=desk
    )
    assert of(task, "answer")[0].detail == {"amount": 90, "remark": "好"}
    assert of(task, "event")[0].detail == {"text": "soon", "cancelled": False}
    assert [entry.detail["comment"] for entry in of(task, "verdict")] == ["Too high.", ""]
    assert any("does not fit" in line for line in said)
    assert all(line.isprintable() for line in said)


def test_a_card_is_answered_by_name_and_only_in_its_own_task():
    one, other = started(APPROVE, draft()), started(APPROVE, draft())
    with pytest.raises(UsageError, match="belongs to the task"):
        one.answer(other.cards[0], {"amount": 1})
    one.answer("approve", {"amount": 1})
    assert one.state == "waiting for release"
