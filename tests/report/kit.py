"""A synthetic shop in which one word stands wherever a user's text can, and every view of it."""

import json
from datetime import UTC, datetime
from xml.sax.saxutils import escape

import lxml.html

import lab
from lab import report
from lab.distill import Lesson
from lab.distill.lessons import Source
from lab.evals.shadow import results as evals
from lab.evals.shadow.comparison import SkillComparison
from lab.host import Recorder
from tests.workbench.shop import draft, fail, shop, win

MARKUP = '<img src=x onerror=alert(1)><b id="own">\'&amp; $x$ [a](b) @c | {{7*7}} ]]>'
CHINESE = "华东区大客户年度框架协议折扣审批与复核"
SECRET = "sk-proj-Ab3dEf6hIj9kLm2nOp5qRs8tUv1wXy4z"
PHONE = "13912345678"


def quoted(word):
    return json.dumps(word, ensure_ascii=False)


def baseline(word):
    """`word` names the activity, its case, a step and a table, and stands in a cell."""
    plain = shop(
        steps=("lookup", "draft", "WORD", "approve"),
        after={"draft": "lookup", "approve": "WORD"},
        requires={"draft": "args.discount <= `TABLE`"},
        decisions={"TABLE": ("input.data.tier", {quoted(word): 50, "-": 40})},
    )
    name = escape(word, {'"': "&quot;"})
    files = {file: data.decode() for file, data in plain.files.items()}
    for old, new in (('name="WORD"', name), ('name="Shop"', name + "!"), ('name="TABLE"', name)):
        files = {file: text.replace(old, f'name="{new}"') for file, text in files.items()}
    files["case.cmmn"] = files["case.cmmn"].replace("`TABLE`", f"`{name}`")
    files["activity.toml"] = files["activity.toml"].replace('"shop"', quoted(word))
    return lab.Activity({file: text.encode() for file, text in files.items()}, word)


def capped(base, limit):
    return base.set_cell(base.name, 1, 2, limit)


def record(path, base):
    """24 wins with discounts from 1 to 24, and failures at 22, 30 and 2."""
    word, rows = base.name, []
    orders = [(f"{word}{n}", n, win) for n in range(1, 25)]
    orders += [(f"{word}bad{n}", n, fail) for n in (22, 30, 2)]
    for number, (name, discount, ending) in enumerate(orders):
        data = {"tier": word, "size": number, "api_key": SECRET, "phone": PHONE, word: word}
        run = Recorder(base, task=name, data=data, source=word + "ab"[number % 2])
        run.step("lookup", {"token": SECRET}, {"said": f"{word} {SECRET}", "phone": PHONE})
        run.step(word, {}, {})
        assert draft(run, discount, note=word)
        rows += ending(run).rows
    tasks = lab.Dataset.writer(path)
    tasks.append(rows, sensitive=["phone"])
    return tasks


def mixed(tasks, base):
    """Loses wins, catches failures, cannot be judged in part, and has waivers."""
    word = base.name
    candidate = (
        capped(base, 20)
        .add_criterion("known", f"input.data.size > 0 or input.data.absent = {quoted(word)}")
        .add_criterion("reach", f"input.data.size != 1 or input.data.phone = {quoted(word)}")
        .set_parameter("harness.max_turns", 7)
    )
    waived = lab.replay(tasks, base, candidate).concerns.filter(kind="lost")["id"][0]
    accept = [{"id": id, "by": word, "reason": word} for id in (waived, word)]
    return lab.replay(tasks, base, candidate, gate=lab.GatePolicy(accept=accept))


def flow(word):
    text = f"""
        name = {quoted(word + "!")}
        [[steps]]
        name = {quoted(word)}
        kind = "human"
        description = {quoted(word)}
        skip_if = {quoted(f"input.data.tier = {quoted(word)}")}
    """
    return lab.flow.parse(text.encode(), "flow.toml", names=["input"])


def lesson(tasks, word):
    entries = tasks.entries(f"{word}bad30")[:3]
    return Lesson(
        **dict.fromkeys(("id", "activity", "topic", "statement"), word),
        layer="verdict",
        evidence=[entry.id for entry in entries],
        tasks=[entries[0].task],
        source=Source(trigger="batch", model=word, dataset=str(tasks.path)),
        scope=[word],
        time=datetime(2026, 1, 5, tzinfo=UTC),
        confidence=0.8,
    )


def skill_eval(word, version, outcomes):
    spent = dict.fromkeys(
        ("input_tokens", "output_tokens", "cost", "seconds", "calls", "cached"), 1
    )
    trials = [
        evals.Trial(
            **dict.fromkeys(("case", "group", "stimulus"), f"{word}{number}"),
            name=word,
            repeat=1,
            outcome=outcome,
            error=None,
            checks=(evals.Check.of("text", outcome == "pass", word),),
            answers=(word,),
            references=(),
            **spent,
        )
        for number, outcome in enumerate(outcomes)
    ]
    return evals.EvalResult(
        skill=evals.SkillStamp(word, version, version, word),
        model=evals.ModelStamp(word, None, None, None, False),
        judge=None,
        evals=evals.EvalsStamp(word, "0", word, len(trials), 0),
        repeats=1,
        trials=tuple(trials),
    )


def gallery(result):
    """Everything that can be shown without a tracking store, by name."""
    tasks, base, word = result.dataset, result.baseline, result.baseline.name
    sections = ("changes", "lost", "unknowns", "caught", "waivers", "coverage", "reproduction")
    arms = [skill_eval(word, "1", ["pass", "pass"]), skill_eval(word, "2", ["pass", "fail"])]
    return {
        "replay": result,
        **{name: getattr(report, name)(result) for name in sections},
        "timeline": result.explain(f"{word}bad30"),
        "states": report.states(result, f"{word}bad30"),
        "slices": lab.slices(result, "input.data.tier"),
        "sweep": lab.sweep(tasks, base, lambda n: capped(base, n), [10, 20, 25, 35], name=word),
        "dataset": tasks,
        "activity": result.candidate,
        "case": base.logic.paradigm.model,
        "decisions": base.logic.models["rules.dmn"],
        "table": base.logic.tables[0],
        "flow": flow(word),
        "diff": lab.diff(base, result.candidate),
        "lesson": lesson(tasks, word),
        "distillation": lab.distill(tasks, base, track=False),
        "versions compared": lab.compare(tasks, base, result.candidate, by="source"),
        "tasks compared": lab.compare(tasks, by="source"),
        "eval": arms[1],
        "skills compared": SkillComparison(arms, 1),
    }


def parsed(thing):
    """What a notebook would show, without the stylesheet."""
    root = lxml.html.fragment_fromstring(thing._repr_html_(), create_parent="main")
    root.find("style").drop_tree()
    return root


def text_of(element):
    return " ".join(element.text_content().split())


def said(thing):
    return text_of(parsed(thing))


def rows(element):
    return [[text_of(cell) for cell in row] for row in element.xpath(".//tbody/tr")]
