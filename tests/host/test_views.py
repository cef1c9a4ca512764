"""Views, and the timeline."""

import pytest

from lab.host import Do, Say, Show
from lab.host.timeline import moment_of
from lab.memory.entry import TYPES, Entry
from tests.host.kit import ORDER, draft, host_of, orders, started, told, turned_down


class Screen:
    def __init__(self):
        self.frames = []

    def show(self, task, template, html):
        self.frames.append(html)


def shown(template, message=""):
    screen = Screen()
    activity = orders('[harness]\nview = "mine"', files={"views/mine.html": template})
    return host_of([draft()], activity, screen=screen).start(ORDER, message), screen.frames


def test_the_overview_is_shown_each_turn():
    screen = Screen()
    started(draft(), screen=screen)
    assert ["drafted: red" in frame for frame in screen.frames] == [True, False]


def test_users_text_stays_text():
    _, frames = shown("<p>{{ input.message }} {{ shop.order.amount }}</p>", "<script>好</script>")
    assert frames[-1] == "<div><p>&lt;script&gt;好&lt;/script&gt; 10</p></div>"


@pytest.mark.parametrize(
    "template",
    [
        "<SCRIPT>alert(1)</SCRIPT>",
        "<{{ 'scr' ~ 'ipt' }}>alert(1)</script>",
        "{{ input.message | safe }}",
        '<p onclick="alert(1)">x</p>',
        '<a href=" java&#115;cript:alert(1)">x</a>',
        '<img src="https://example.com/pixel">',
        '<p style="background: url(https://example.com/pixel)">x</p>',
        "<form><input></form>",
        "{{ input.__class__.__mro__ }}",
        "{{ results.append(1) }}",
        "{{ no_such_name }}",
        "{% if %}",
    ],
)
def test_a_view_that_cannot_be_shown_says_so_once(template):
    task, frames = shown(template, "<script>alert(1)</script>")
    assert frames == []
    assert ["`mine`" in detail["reason"] for detail in told(task, "view not shown")] == [True]
    assert task.state == "waiting for release"


def test_a_view_that_does_not_exist_names_those_that_do():
    activity = orders('[harness]\nview = "case-overview"', files={"views/order.html": "<p>x</p>"})
    task = started(Show("ordre"), Show("order"), draft(), activity=activity)
    assert "the views are overview, order" in told(task, "view not shown")[0]["reason"]
    assert [reason[:22] for reason in turned_down(task)] == [
        "there is no view `ordr",
        "the host has no screen",
    ]


def test_the_timeline_is_a_projection_of_the_memory():
    task = started(
        draft(500), Say("Line one\n    9  fake line"), Do("notify", {"to": "x"}), draft()
    )
    task.release()
    entries, lines = task.entries, repr(task.timeline).split("\n")
    assert all(
        entries[m.seq].time == m.time and entries[m.seq].side == m.side for m in task.timeline
    )
    assert len(lines) == len(task.timeline.moments)
    assert 'asks for draft (refused): {"amount":500}' in lines[1]
    assert "the task ends as released" in lines[-1]


@pytest.mark.parametrize("type", TYPES)
def test_an_entry_of_any_type_can_be_told(type):
    name, status = "报价" * TYPES[type].named, next(iter(TYPES[type].statuses), "")
    entry = Entry.model_construct(task="t", seq=1, type=type, name=name, status=status)
    text = moment_of(entry).text
    assert name in text and "{" not in text
    assert text or type == "narration"
