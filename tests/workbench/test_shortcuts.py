"""Places where a shortcut once gave another result than the plain replay, or took far longer."""

import pytest

import lab
from lab.workbench.findings import Finding
from tests.workbench.shop import on_part, shop, win, wins
from tests.workbench.test_properties import assert_same


def replayed(tasks, baseline, candidate):
    result = lab.replay(tasks, baseline, candidate)
    assert_same(result, lab.replay(tasks, baseline, candidate, cache=False))
    return result


def in_rounds(condition):
    """Each `reply` opens another round, in which `draft` follows `lookup`."""

    def step(name, control, parts):
        request = on_part("caseFileItem", f"f_{name}", "update")
        return (
            f'<planItem id="{name}" name="{name}" definitionRef="t_{name}"><itemControl>{control}'
            f'<manualActivationRule/></itemControl><entryCriterion sentryRef="s_{name}"/>'
            f'</planItem><sentry id="s_{name}">{request}{parts}</sentry><task id="t_{name}"/>'
        )

    needs = on_part("planItem", "lookup", "complete")
    needs += f"<ifPart><condition>{condition}</condition></ifPart>"
    case = f"""<definitions xmlns="http://www.omg.org/spec/CMMN/20151109/MODEL"><case id="case">
    <caseFileModel><caseFileItem id="f_lookup" name="lookup"/>
    <caseFileItem id="f_draft" name="draft"/></caseFileModel><casePlanModel id="plan" name="Shop">
    <planItem id="reply" name="reply" definitionRef="t_reply">
    <itemControl><repetitionRule/></itemControl></planItem><userEventListener id="t_reply"/>
    <planItem id="round" name="round" definitionRef="t_round">
    <itemControl><repetitionRule/></itemControl><entryCriterion sentryRef="s_round"/></planItem>
    <sentry id="s_round">{on_part("planItem", "reply", "occur")}</sentry>
    <stage id="t_round">{step("lookup", "", "")}
    {step("draft", "<repetitionRule/>", needs)}
    </stage></casePlanModel></case></definitions>"""
    return shop(files={"case.cmmn": case})


@pytest.mark.parametrize("condition", ["args.n != 2", "args.n = 1 or args.other = 1"])
def test_a_step_in_a_stage_that_is_open_twice_is_refused_as_the_model_would(stored, condition):
    run = lab.Recorder(None, task="t")
    for n in (1, 2):
        run.event("reply")
        run.step("lookup")
        run.step("draft", {"n": n})
    result = replayed(stored(win(run)), in_rounds("true"), in_rounds(condition))
    assert result.attempts.select("baseline", "change", "entry").row(0) == ("green", "lost", 9)


def test_a_refusal_speaks_of_a_precondition_only_in_the_model_that_has_one(stored):
    run = lab.Recorder(None, task="t")
    run.command("manualStart", "draft")
    tasks, guarded = stored(win(run)), shop(requires={"draft": "true"})
    for baseline, candidate in ((shop(), guarded), (guarded, shop())):
        reason = replayed(tasks, baseline, candidate).attempts["reason"].item()
        assert ("precondition" in reason) == (candidate is guarded)


def test_conclusions_that_differ_only_past_what_a_reason_shows_hash_apart():
    findings = [Finding(1, "diverged", "x", "clipped", None, f"{n}", [n]) for n in range(100)]
    assert len(set(map(hash, findings))) == 100


def test_a_decision_that_was_only_respelt_is_quoted_in_its_own_spelling(stored):
    tasks = stored(*wins(shop(), 1))
    old, new = (
        shop(requires={"draft": "Cap > 0"}, decisions={"Cap": text})
        for text in ("input.data.cap+1", "input . data . cap + 1")
    )
    for baseline, candidate in ((old, new), (new, old)):
        reason = replayed(tasks, baseline, candidate).attempts["reason"].item()
        assert ("input.data.cap" in reason) == (candidate is old)


def test_a_function_of_the_models_own_that_is_called_count_sees_the_results(stored):
    own = '{count: function(items) items[1].output.tier, tier: count(results[step = "lookup"])}'
    candidate = shop(requires={"draft": f'{own}.tier = "gold"'})
    assert replayed(stored(*wins(shop(), 1)), shop(), candidate).wins["kept"] == 1
