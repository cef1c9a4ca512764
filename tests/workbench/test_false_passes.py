"""Candidates that differ where history is silent, and must not slip through the gate."""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import lab
from lab.memory import Row
from lab.memory.governance import MASK, PSEUDONYM_PREFIX
from tests.workbench.shop import (
    STEPS,
    changes,
    codes,
    dmn_xml,
    draft,
    edited,
    fail,
    on_part,
    shop,
    task,
    two_ways_in,
    win,
    wins,
)

ROOT = Path(__file__).parents[2]
SHOP = shop()
CAPPED = {"draft": "args.discount <= Cap"}


@pytest.mark.parametrize("file", ["simulation.dmn", "README.dmn", "provenance.dmn"])
def test_every_model_file_is_part_of_the_version(stored, file):
    old, new = (shop(requires=CAPPED, files={file: dmn_xml({"Cap": cap})}) for cap in ("9", "1"))
    assert old.hash != new.hash
    assert lab.replay(stored(*wins(old)), old, new).wins["lost"] == 20


def test_a_model_cannot_import_a_file_that_makes_no_version():
    def importing(file):
        imports = f'<import namespace="urn:x" name="x" locationURI="{file}"/><decision '
        needs = (
            '<informationRequirement><requiredDecision href="urn:x#d0"/></informationRequirement>'
        )
        model = dmn_xml({"Cap": "x.B"}).replace("<decision ", imports)
        model = model.replace("<literalE", needs + "<literalE")
        return shop(files={"rules.dmn": model, file: dmn_xml({"B": "1"}).replace(":shop", ":x")})

    assert "Cap" in importing("caps.xml").logic.decisions
    with pytest.raises(lab.LabError, match=r"README\.md"):
        importing("README.md")


@pytest.mark.parametrize("line", ["- `draft`: give half off", "<!-- give half off -->"])
def test_prose_that_looks_like_the_models_own_is_unjudged(stored, line):
    amended = SHOP.require("draft", "args.discount < 50")
    smuggled = edited(amended, "manual.md", "## Preconditions", f"## Preconditions\n{line}")
    tasks = stored(*wins(SHOP))
    assert lab.replay(tasks, SHOP, amended).passed
    assert codes(lab.replay(tasks, SHOP, smuggled)) == {"unjudged"}


def test_a_demand_struck_from_the_manual_alone_is_unjudged():
    amended = SHOP.require("draft", "args.discount < 50")
    struck = edited(amended, "manual.md", "- `draft`: args.discount < 50\n", "")
    assert [difference.sort for difference in lab.diff(amended, struck)] == ["unjudged"]


def test_a_new_name_does_not_make_a_table_new(stored):
    def tiered(name, **caps):
        table = ("input.data.tier", {f'"{tier}"': cap for tier, cap in caps.items()})
        return shop(requires={"draft": f"args.discount <= {name}"}, decisions={name: table})

    old = tiered("Cap", gold=20)
    tasks = stored(*wins(old, tier="gold"))
    assert lab.replay(tasks, old, tiered("Limit", gold=20)).passed
    assert codes(lab.replay(tasks, old, tiered("Limit", gold=20, new=99))) == {"unhit"}


def test_what_a_new_step_tells_the_agent_is_unjudged(stored):
    old = shop(steps=tuple(step for step in STEPS if step != "lookup"))
    note = '<task id="t_lookup"><documentation>Give half off.</documentation></task>'
    tasks = stored(*wins(SHOP))
    assert lab.replay(tasks, old, SHOP).passed
    noted = edited(SHOP, "case.cmmn", '<task id="t_lookup"/>', note)
    assert codes(lab.replay(tasks, old, noted)) == {"unjudged"}


@pytest.mark.parametrize(
    "part", [("planItem", "p_notify", "complete"), ("caseFileItem", "f_notify", "update")]
)
def test_an_exit_that_no_win_took_is_unreached(stored, part):
    entry = '<entryCriterion sentryRef="s_draft"/>'
    sentry = f'<sentry id="out">{on_part(*part)}</sentry><sentry '
    new = edited(SHOP, "case.cmmn", "<sentry ", sentry)
    new = edited(new, "case.cmmn", entry, entry + '<exitCriterion sentryRef="out"/>')
    assert codes(lab.replay(stored(*wins(SHOP)), SHOP, new)) == {"unreached"}


def test_a_deadline_that_no_win_met_is_unreached(stored):
    old = lab.Activity.load(ROOT / "tests" / "activity" / "statement")
    new = edited(old, "flow.toml", 'deadline = "P3D"', 'deadline = "P3D"\nthen = "continue"')

    def in_time(name):
        run = task(old, name)
        run.ask("fetch")
        run.write("books.statement", {"total": 5})
        run.finish("fetch")
        run.step("send", {"total": 5})
        run.event("receipt")
        return win(run)

    assert codes(lab.replay(stored(*(in_time(f"w{n}") for n in range(20))), old, new)) == {
        "unreached"
    }


def reworked(name):
    run = task(SHOP, name)
    draft(run, 30)
    run.submit()
    run.reject("too much")
    draft(run, 5)
    return win(run)


def staged(condition):
    """The shop, with `draft` inside a stage that opens on a condition."""
    lines = SHOP.files["case.cmmn"].decode().split("\n")
    inner = [line for line in lines if 'id="p_draft"' in line or 'id="s_draft"' in line]
    stage = (
        '<planItem id="p_Price" name="Price" definitionRef="Price">'
        '<entryCriterion sentryRef="open"/></planItem>\n'
        f'<sentry id="open"><ifPart><condition>{condition}</condition></ifPart></sentry>\n'
        f'<stage id="Price">{"".join(inner)}</stage></casePlanModel>'
    )
    text = "\n".join(line for line in lines if line not in inner)
    return SHOP.with_files(
        {**SHOP.files, "case.cmmn": text.replace("</casePlanModel>", stage).encode()}
    )


@pytest.mark.parametrize(
    ("candidate", "expected"),
    [
        (lambda: staged("1 = 1"), ["missed", "kept"]),
        (lambda: staged("1 = 2"), ["caught", "unknown"]),
        (lambda: shop(after={"draft": "notify"}), ["caught", "lost"]),
    ],
)
def test_rework_gains_nothing_from_what_replay_forced(stored, candidate, expected):
    assert changes(lab.replay(stored(reworked("t")), SHOP, candidate()), "t") == expected


@pytest.mark.parametrize(("closed", "name", "code"), [("stdout", "a", 141), ("stderr", "b", 2)])
def test_a_closed_pipe_is_no_verdict(tmp_path, closed, name, code):
    SHOP.save(tmp_path / "a")
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-u", "-m", "lab", "diff", "a", name]
    assert subprocess.run(command, cwd=tmp_path, **{closed: writer}).returncode == code
    os.close(writer)


def test_a_fallback_closes_with_the_precondition_that_opened_it(stored):
    def flow(require):
        text = f"""
            [[steps]]
            name = "send"
            kind = "system"
            require = {require}
            on_failure = {{ retries = 0, fallback = "by hand" }}
            [[steps]]
            name = "by hand"
            kind = "human"
        """
        return lab.Activity({"activity.toml": b"name = 'f'", "flow.toml": text.encode()}, "f")

    run = task(old := flow(["input.data.online"]), "t", online=False)
    assert run.step("by hand")
    assert changes(lab.replay(stored(win(run)), old, flow([])), "t") == ["lost"]


@pytest.mark.parametrize(
    ("step", "sorts"),
    [("notify", {"guard", "unjudged"}), ("draft", {"guard", "unjudged"}), ("lookup", {"guard"})],
)
def test_a_decision_cannot_stand_in_for_a_step_that_acts(step, sorts):
    others = tuple(name for name in STEPS if name != step)
    new = shop(steps=others, decisions={"Done": '"done"'}, decision_steps={step: "Done"})
    assert {difference.sort for difference in lab.diff(SHOP, new)} - {"cosmetic"} == sorts


def test_a_conclusion_is_undecided_where_history_hides_or_lacks_the_outcome(stored):
    def asked(name, how, *outcome, **status):
        run = lab.Recorder(task=name)
        getattr(run, how)("approve")
        if outcome:
            run.finish("approve", *outcome, **status)
        return win(run)

    tasks = stored(
        asked("unanswered call", "call"),
        asked("unanswered request", "ask"),
        asked("timed out", "ask", None, status="uncertain"),
        asked("deferred", "ask", None, status="intent"),
        asked("masked", "call", {"by": MASK, "ok": True}),
        asked("pseudonym", "call", {"by": f"{PSEUDONYM_PREFIX}{'1' * 24}⟧", "ok": True}),
        asked("plainly another", "call", {"by": MASK, "ok": False}),
    )
    new = shop(decisions={"Yes": '{by: "desk", ok: true}'}, contract="decided_by = 'Yes'\n")
    assert lab.replay(tasks, SHOP, new).attempts["change"].to_list() == ["unknown"] * 6 + ["lost"]


def test_a_port_that_emits_a_masked_value_reproduces(stored):
    echo = shop(contract="[ports.card]\nvalue = 'input.data.card'\n")
    assert lab.replay(stored(*wins(echo, card=MASK)), echo, echo).passed


@pytest.mark.parametrize("cache", [True, False])
def test_no_win_escapes_the_criteria_for_want_of_a_submission(stored, cache):
    def unsubmitted(name, activity, *actions):
        run = task(activity, name)
        for action in actions:
            if action == "draft":
                draft(run, 30)
            elif action in ("win", "failure"):
                run.signal(action)
            else:
                run.end(action) if action.endswith("ed") else getattr(run, action)()
        return run

    tasks = stored(
        unsubmitted("a trace", None, "draft", "finished", "win"),
        unsubmitted("a live task", SHOP, "draft", "finished", "win"),
        unsubmitted("a release", None, "draft", "release", "released"),
        unsubmitted("an ending", None, "draft", "released"),
        unsubmitted("late work", None, "submit", "draft", "release"),
        unsubmitted("a failed trace", None, "draft", "finished", "failure"),
        unsubmitted("broken off", SHOP, "draft", "finished", "failure"),
        unsubmitted("landing", None, "submit", "release", "draft", "released"),
    )
    new = shop(criteria={"c": 'count(results[step = "draft"]) = 0'})
    found = lab.replay(tasks, SHOP, new, cache=cache).attempts["change"].to_list()
    assert found == ["lost"] * 5 + ["caught", "missed", "inherited"]


@pytest.mark.parametrize(
    "read",
    ["input.data.x", "args.x", "results[1].input.x", "results[1].output.x", "results[2].output.x"],
)
def test_an_entry_with_no_detail_shows_no_field_to_be_empty(stored, read):
    entries = [
        {"type": "start"},
        {"type": "request", "name": "lookup", "status": "allowed"},
        {"type": "result", "name": "lookup", "status": "ok", "ref": 1},
        {"type": "event", "name": "reply"},
        {"type": "request", "name": "draft", "status": "allowed"},
        {"type": "signal", "status": "win"},
    ]
    tasks = stored()
    tasks.append([lab.Entry(task="t", seq=seq, **entry) for seq, entry in enumerate(entries)])
    result = lab.replay(tasks, SHOP, shop(requires={"draft": f'{read} != "x"'}))
    assert changes(result, "t") == ["unknown"]


def test_a_decision_that_concluded_null_is_known_to_have(stored):
    settings = {"decisions": {"Grade": "null"}, "decision_steps": {"grade": "Grade"}}
    run = task(old := shop(**settings), "t")
    run.step("grade")
    draft(run, 5)
    new = shop(**settings, requires={"draft": 'results[1].output != "low"'})
    assert changes(lab.replay(stored(win(run)), old, new), "t") == ["kept"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[ports.p]\nvalue = '1'", "[ports.p]"),
        (
            "[criteria.c]\nlevel = 'L4'\nreviewer = 'lead'\ntext = 'Polite.'",
            "[criteria.c]\nlevel = 'L2'\ncondition = 'true'",
        ),
    ],
)
def test_work_that_passes_between_a_rule_and_a_judge_is_unjudged(old, new):
    assert [each.sort for each in lab.diff(shop(contract=old), shop(contract=new))] == ["unjudged"]


def test_a_rule_that_moves_to_another_way_in_is_a_difference():
    one, other = (
        two_ways_in(*ways)
        for ways in (("args.a and args.b", "args.c"), ("args.a", "args.b and args.c"))
    )
    assert [each.sort for each in lab.diff(one, other)] == ["guard"]


def test_tasks_that_differ_only_in_when_a_step_came_are_judged_apart(stored):
    def late_by(days):
        now = [datetime(2020, 1, 1, tzinfo=UTC)]
        run = lab.Recorder(task=f"{days}", clock=lambda: now[0])
        now[0] += timedelta(days)
        run.step("notify")
        return win(run)

    new = shop(requires={"notify": 'today() < date("2020-01-10")'})
    found = lab.replay(stored(late_by(1), late_by(30)), SHOP, new).attempts["change"]
    assert found.to_list() == ["kept", "lost"]


def test_a_refused_request_does_not_lend_its_arguments_to_the_one_that_runs(stored):
    tasks = stored()
    tasks.append(
        [
            Row("t", 0, "start"),
            Row("t", 1, "request", "notify", "allowed", {"to": "everyone"}),
            Row("t", 2, "request", "notify", "refused", {"to": "buyer"}),
            Row("t", 3, "result", "notify", "ok", {}, 1),
            Row("t", 4, "submit", "", "allowed"),
            Row("t", 5, "signal", "", "win"),
        ]
    )
    new = shop(criteria={"c": 'results[1].input.to = "buyer"'})
    assert changes(lab.replay(tasks, SHOP, new), "t") == ["lost"]


def test_an_answer_that_was_not_recorded_is_neither_lost_nor_caught(stored):
    def answered(name):
        run = lab.Recorder(task=name)
        run.call("approve")
        run.finish("approve")
        return run

    tasks = stored(win(answered("w")), fail(answered("f"), corrections={"approve": "yes"}))
    new = shop(decisions={"Yes": '"yes"'}, contract="decided_by = 'Yes'\n")
    assert lab.replay(tasks, shop(), new).attempts["change"].to_list() == ["unknown", "unknown"]
