"""A small synthetic activity that each test varies, and tasks recorded by really running it."""

from xml.sax.saxutils import escape

import lab
from lab.host import Recorder

CONTRACT = """
name = "shop"
preauthorised = ["notify"]

[tools.lookup]
effect = "read"

[tools.send]
effect = "write"

[tools.notify]
effect = "write"

[ledger."sales.order"]
writable = true
fields = { discount = "number", note = "string", coupon = "string" }

[cards.approve]
kind = "decide"
question = "May this order go out?"
"""
STEPS = ("lookup", "draft", "send", "notify", "approve")


def case_xml(steps, requires, after, required, decisions):
    files, items, sentries, tasks, refs = [], [], [], [], []
    for step in (*steps, *decisions):
        control = "<repetitionRule/>" + "<requiredRule/>" * (step in required)
        files.append(f'<caseFileItem id="f_{step}" name="{step}"/>')
        items.append(
            f'<planItem id="p_{step}" name="{step}" definitionRef="t_{step}">'
            f"<itemControl>{control}<manualActivationRule/></itemControl>"
            f'<entryCriterion sentryRef="s_{step}"/></planItem>'
        )
        parts = on_part("caseFileItem", f"f_{step}", "update")
        if step in after:
            parts += on_part("planItem", f"p_{after[step]}", "complete")
        if step in requires:
            parts += f"<ifPart><condition>{escape(requires[step])}</condition></ifPart>"
        sentries.append(f'<sentry id="s_{step}">{parts}</sentry>')
        if step in decisions:
            tasks.append(f'<decisionTask id="t_{step}" decisionRef="d_{step}"/>')
            refs.append(f'<decision id="d_{step}" name="{decisions[step]}"/>')
        else:
            tasks.append(f'<{"humanTask" if step == "approve" else "task"} id="t_{step}"/>')
    return "\n".join(
        [
            '<definitions xmlns="http://www.omg.org/spec/CMMN/20151109/MODEL"',
            ' targetNamespace="urn:shop"><case id="case"><caseFileModel>',
            *files,
            '</caseFileModel><casePlanModel id="plan" name="Shop">',
            *(*items, *sentries, *tasks),
            "</casePlanModel></case>",
            *refs,
            "</definitions>",
        ]
    )


def on_part(kind, source, event):
    return (
        f'<{kind}OnPart sourceRef="{source}"><standardEvent>{event}</standardEvent></{kind}OnPart>'
    )


def dmn_xml(decisions):
    """Each decision is FEEL text, or a FIRST table as (input, {cell: output})."""
    parts = []
    for number, (name, logic) in enumerate(decisions.items()):
        if isinstance(logic, str):
            body = f"<literalExpression><text>{escape(logic)}</text></literalExpression>"
        else:
            rules = "".join(
                f"\n<rule><inputEntry><text>{escape(cell)}</text></inputEntry>"
                f"<outputEntry><text>{escape(str(output))}</text></outputEntry></rule>"
                for cell, output in logic[1].items()
            )
            body = (
                '<decisionTable hitPolicy="FIRST"><input><inputExpression>'
                f"<text>{escape(logic[0])}</text></inputExpression></input><output/>"
                f"{rules}</decisionTable>"
            )
        parts.append(f'<decision id="d{number}" name="{name}">{body}</decision>')
    return (
        '<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" name="shop" '
        'namespace="urn:shop">\n' + "\n".join(parts) + "\n</definitions>"
    )


def shop(
    *,
    steps=STEPS,
    requires=None,
    after=None,
    required=(),
    criteria=None,
    decisions=None,
    decision_steps=None,
    contract="",
    files=None,
):
    """`contract` is added to the manifest, right after the card's keys."""
    manifest = CONTRACT + contract
    for name, condition in (criteria or {}).items():
        manifest += f"\n[criteria.{name}]\nlevel = 'L2'\ncondition = '{condition}'\n"
    texts = {
        "activity.toml": manifest,
        "case.cmmn": case_xml(steps, requires or {}, after or {}, required, decision_steps or {}),
        "manual.md": "# Shop\n\nDraft an order and send it.\n",
        **({"rules.dmn": dmn_xml(decisions)} if decisions else {}),
        **(files or {}),
    }
    return lab.Activity({name: text.encode() for name, text in texts.items()}, "shop")


def task(activity, name, **data):
    return Recorder(activity, task=name, data=data, source="synthetic")


def draft(run, discount, **more):
    if ruling := run.ask("draft", {"discount": discount, **more}):
        run.write("sales.order", {"discount": discount, **more})
        run.finish("draft")
    return ruling


def win(run):
    assert run.submit()
    run.release()
    run.end()
    return run


def fail(run, **rejection):
    assert run.submit()
    run.reject("wrong", **rejection)
    run.end("terminated")
    return run


def order(activity, name, discount=5, ending=win, **data):
    run = task(activity, name, **data)
    run.step("lookup", {}, {"tier": "gold"})
    assert draft(run, discount)
    return ending(run)


def wins(activity, count=20, prefix="w", **data):
    return [order(activity, f"{prefix}{n}", **data) for n in range(count)]


def changes(result, name):
    return result.attempts.filter(task=name)["change"].to_list()


def codes(result):
    return {reason.code for reason in result.reasons}


def edited(activity, file, old, new):
    assert old.encode() in activity.files[file]
    text = activity.files[file].replace(old.encode(), new.encode(), 1)
    return activity.with_files({**activity.files, file: text})


def capped(cap, more=""):
    return shop(requires={"draft": f"args.discount <= {cap}{more}"})


def tiered(**caps):
    table = ("input.data.tier", {f'"{tier}"': cap for tier, cap in caps.items()})
    return shop(requires={"draft": "args.discount <= Cap"}, decisions={"Cap": table})


def accepting(*ids, **policy):
    accept = [{"id": id, "by": "the pricing lead", "reason": "It broke the policy."} for id in ids]
    return lab.GatePolicy(accept=accept, **policy)


def two_ways_in(first, second):
    """The shop, where `draft` needs either of two conditions."""
    request = on_part("caseFileItem", "f_draft", "update")
    sentry = f'<sentry id="or">{request}<ifPart><condition>{second}</condition></ifPart></sentry>'
    entry = '<entryCriterion sentryRef="s_draft"/>'
    model = edited(shop(requires={"draft": first}), "case.cmmn", "<sentry ", sentry + "<sentry ")
    return edited(model, "case.cmmn", entry, entry + '<entryCriterion sentryRef="or"/>')
