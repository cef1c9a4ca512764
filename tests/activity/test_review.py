import json
import re
import tomllib
from pathlib import Path

import jsonschema
import pytest

import lab

ROOT = Path(__file__).parents[2]
M, CASE, DMN, FLOW = "activity.toml", "case.cmmn", "rules.dmn", "flow.toml"
VIEW, SKILL = "views/total.html", "skills/refund-care/SKILL.md"
SMALL = 'level = "L2"\ncondition = "shop.order.total < 1000"'
OPEN = "<cmmn:condition>shop.order.open"
MANUAL_PAY = 'definitionRef="pay">\n\t\t\t\t\t<cmmn:itemControl><cmmn:manualActivationRule />'
SWITCH = "".join(
    f'[[steps]]\nname = "to {n}"\nkind = "pure"\ntool = "fetch"\ninput = {{}}\noutput = {{}}\n'
    f'on_failure = {{}}\nrun_if = "input.data.region = {n}"\n'
    for n in range(3)
)

# The code, a file, the text to replace and its replacement, and what stands on the reported line.
ERRORS = [
    ("G01", M, 'type = "boolean"', 'type = "bool"', "bool"),
    ("G01", M, "[ports.paid]", '[ports.paid]\npayload."$ref" = "#/$defs/sum"', "$ref"),
    ("G01", M, 'effect = "read"', 'effect = "peek"', "peek"),
    ("G02", M, "max_calls", 'schedule = "0 9 * * *"\nmax_calls', "schedule"),
    ("G03", M, 'type = "object"', 'type = "array"', "array"),
    ("G03", M, "[input]", "[[input]]", "input"),
    ("G04", M, 'group = "outcome"\nwhen = "not', 'group = "result"\nwhen = "not', "group"),
    ("G04", M, '"not(shop.order.open)"', '"(shop.order.open)"', "(shop"),
    ("G04", M, "[ports.paid]", '[ports.odd]\nwhen = "true"\n[ports.paid]', "true"),
    (
        *("G04", CASE, "</cmmn:casePlanModel>"),
        *('<cmmn:exitCriterion sentryRef="is_open"/></cmmn:casePlanModel>', 'id="is_open"'),
    ),
    ("G04", FLOW, "sent = ", "sant = ", "sant"),
    ("G05", M, "max_calls", 'owners = ["a", "b"]\nmax_calls', "owners"),
    ("G07", M, '["notify"]', '["*"]', "preauthorised"),
    ("G07", FLOW, 'kind = "system"', 'kind = "pure"', '"send"'),
    ("G09", CASE, '<cmmn:task id="note"', '<cmmn:humanTask id="note"', "i_note"),
    ("G10", M, 'deadline = "P3D"', "", "listeners.reply"),
    ("G10", M, "# How it ends.", "[harness.cards]", "harness.cards"),
    ("G10", CASE, 'name="reply"', 'name="answer"', "i_reply"),
    ("G10", FLOW, 'deadline = "P3D"', "", "steps.listener"),
    ("G10", FLOW, "{ retries = 1 }", '{}\nlistener = { event = "x", deadline = "P1D" }', '"x"'),
    ("G15", M, SMALL, SMALL.replace("L2", "L4"), "criteria.small"),
    ("G15", M, SMALL, SMALL + '\nreviewer = "manager"', "criteria.small"),
    ("G15", M, SMALL, 'level = "L4"\nreviewer = "Agent"', "criteria.small"),
    ("G15", M, SMALL, 'level = "L3"\ntool = "pay"', "criteria.small"),
    ("G15", M, SMALL, 'level = "L3"', "criteria.small"),
    ("G16", VIEW, "", "<p>{{ total }}</p>\n<SCRIPT>go()</SCRIPT>", "SCRIPT"),
    ("G16", VIEW, "", '<p>\n<img {% if x %}onError="go()"{% endif %}>', "img"),
    ("G16", VIEW, "", '<p>\n<a href=" java&#115;cript:go()">', "href"),
    ("G16", SKILL, "tools: lookup", "tools: lookup wipe", "wipe"),
    ("G16", FLOW, 'kind = "pure"', 'kind = "pure"\ntool = "wipe"', '"fetch"'),
    ("G17", M, "total < 1000", "total < shop.limit.total", "shop.limit"),
    ("G17", M, 'scope = ["order"]', 'scope = ["urgent"]', "scope"),
    ("G17", FLOW, '"books.statement.total" =', '"books.customer.region" =', "region"),
    ("C01", CASE, "<cmmn:standardEvent>complete", "<cmmn:standardEvent>approved", "approved"),
    ("C02", CASE, MANUAL_PAY, MANUAL_PAY.removesuffix("<cmmn:manualActivationRule />"), "i_pay"),
    (
        *("C05", CASE, '<cmmn:task id="lookup"'),
        *('<cmmn:decisionTask decisionRef="Refundable" id="lookup"', "i_lookup"),
    ),
    ("C06", CASE, '<cmmn:task id="note"', '<cmmn:processTask id="note"', "i_note"),
    ("C08", "manual.md", "version: 7", "version: 6", "version: 6"),
    ("F01", FLOW, 'input = { month = "input.data.month" }', "", '"fetch"'),
    ("F01", FLOW, 'kind = "system"', "", "[[steps]]"),
    ("F02", FLOW, 'kind = "llm"', 'kind = "agent"', "agent"),
    ("F03", FLOW, '"books.statement.total < 100"', '"the customer seems upset"', "upset"),
    ("F03", FLOW, "total < 100", "total - 100", "skip_if"),
    ("F04", FLOW, 'kind = "pure"', 'kind = "pure"\ngoto = "send"', "goto"),
    ("F05", FLOW, "on_failure = { retries = 1 }", "", '"draft"'),
    ("F05", FLOW, "{ retries = 1 }", '{ fallback = "fetch" }', "fallback"),
    ("F06", FLOW, 'template = "Write a letter about {{total}}."', "", "llm"),
    ("F06", FLOW, 'type = "object"', 'type = "letter"', "output_schema"),
    ("M01", CASE, "and Refundable", "and Refundabel", "Refundabel"),
    ("M01", DMN, "shop.order.total", "shpo.order.total", "shpo"),
    ("M01", M, "shop.order.total <", "shpo.order.total <", "shpo"),
    ("M01", M, SMALL, 'level = "L3"\ntool = "lookup"\ncondition = "outptu.ok"', "outptu"),
    ("M01", FLOW, '"output.total"', '"outptu.total"', "outptu"),
    (
        *("M02", CASE, '"i_lookup" definitionRef="lookup" />'),
        '"i_lookup" definitionRef="lookup">'
        "<cmmn:itemControl><cmmn:requiredRule/></cmmn:itemControl>"
        '<cmmn:entryCriterion sentryRef="looked"/></cmmn:planItem>',
        "requiredRule",
    ),
    ("M03", DMN, "&gt;= 500", "&gt;= 400", '"large"'),
    ("M06", SKILL, "name: refund-care", "name: other", "other"),
    ("M07", DMN, '"UNIQUE"', '"BEST"', "BEST"),
    ("M10", M, "total < 1000", "total - 1000", "total - 1000"),
    ("M10", CASE, "and Refundable", 'and "it is refundable"', "it is refundable"),
]
WARNINGS = [
    ("G03", M, "total < 1000", "total < 1000 or input.data.urgnet", "urgnet"),
    ("G09", M, 'question = "Refund this order?"', "", "cards.approve"),
    ("G16", "helper.py", "", "import os", "import"),
    ("G17", M, '"not(shop.order.open)"', '"shop.order.closed"', "closed"),
    ("C04", CASE, OPEN, OPEN.replace(">", ' language="urn:replay-lab:semantic">'), "semantic"),
    ("C08", "manual.md", "args.amount < 50", "args.amount < 60", "version: 7"),
    (
        "F02",
        FLOW,
        "require = [",
        "run_if = 'results[step = \"draft\"] != []'\nrequire = [",
        "run_if",
    ),
    ("F04", FLOW, "# The customer confirms.", SWITCH, "to 0"),
    ("M02", CASE, OPEN, "<cmmn:condition>false", "i_note"),
    ("M02", M, "[tools.pay]", '[tools.spare]\neffect = "read"\n[tools.pay]', "spare"),
    ("M04", DMN, "&gt;= 500", "&gt; 500", "decisionTable"),
    ("M05", DMN, "&gt;= 500", "[9..1]", '"large"'),
    ("M08", DMN, "&gt;= 500", "1900-500", '"large"'),
    (
        *("M09", CASE, 'definitionRef="approve">'),
        *('definitionRef="approve"><cmmn:entryCriterion sentryRef="looked"/>', 'id="looked"'),
    ),
]


@pytest.mark.parametrize(
    ("severity", "code", "file", "old", "new", "on_line"),
    [("error", *case) for case in ERRORS] + [("warning", *case) for case in WARNINGS],
    ids=[case[0] for case in ERRORS + WARNINGS],
)
def test_a_fault_is_reported_with_its_code_file_and_line(
    cli, copy, severity, code, file, old, new, on_line
):
    folder = copy("statement" if file == FLOW else "refund", (file, old, new))
    outcome = cli("check", folder, "--json")
    assert outcome.code == (severity == "error"), outcome
    problems = json.loads(outcome.out)["problems"]
    found = [p for p in problems if (p["code"], p["severity"]) == (code, severity)]
    assert found, problems
    assert Path(found[0]["file"]) == folder / file
    assert on_line in (folder / file).read_text(encoding="utf-8").split("\n")[found[0]["line"] - 1]


def test_args_is_not_read_out_of_place_through_a_decision(refund):
    amended = refund.add_table("Small", ["args.amount"], [["< 5", "true"], [">= 5", "false"]])
    assert amended.require("pay", "Small").check() == []
    (problem,) = amended.add_criterion("petty", "Small").check()
    assert (problem.code, problem.severity) == ("M01", "error")
    assert "the criterion `petty` needs the decision `Small`" in problem.message


@pytest.mark.parametrize(
    ("text", "is_named"),
    [
        ('count(results[step = "pya"]) = 0', True),
        ('results[output.ok]["pya" != item.step] = []', True),
        ('results[step in ("lookup", "pya")] = []', True),
        ('results[step in ["pya"]] = []', True),
        ('every r in results satisfies r.step != "pya"', True),
        ('results[-1].step != "pya"', True),
        ('not(list contains(results.step, "pya"))', True),
        ('not("pya" in results.step)', True),
        ('results[step = "reply" or input.code = "pya"] = []', False),
        ('results[output.plan[step = "pya"] = []] = []', False),
        ('every r in args.plan satisfies r.step != "pya"', False),
        ('results[-1].output.step != "pya"', False),
    ],
)
def test_a_misspelt_step_among_the_results_is_an_error(refund, text, is_named):
    tabled = refund.add_table("Fresh", [text], [["-", "true"]]).require("pay", "Fresh")
    for amended in (refund.require("pay", text), tabled):
        found = {(p.code, p.severity, p.help) for p in amended.check()}
        assert list(found) == [("M01", "error", "did you mean `pay`?")] * is_named


@pytest.mark.parametrize(
    ("step", "keys"),
    [
        ("compare", {"parallel": "gather"}),
        ("fetch_books", {"input": {"gap": "Difference"}}),
        ("fetch_books", {"run_if": 'results[step = "enter_statement"] = []'}),
    ],
)
def test_a_parallel_step_cannot_need_its_neighbour_in_a_roundabout_way(step, keys):
    flow = lab.Activity.load(ROOT / "datasets/reconciliation/baseline").change_step(step, **keys)
    found = {(p.code, p.severity, p.message.partition(" what ")[0]) for p in flow.check()}
    assert found == {("F01", "error", f"`{step}` needs")}


def test_amend_warns_of_an_argument_that_is_not_declared(cli, tmp_path):
    for name, step in (("quotation", "send_quote"), ("reconciliation", "post_write_off")):
        source, out = ROOT / "datasets" / name / "baseline", tmp_path / name
        outcome = cli("amend", source, "--require", step, "args.summ > 0", "--out", out)
        assert "warning[M01]" in outcome.err
        assert "`args.summ`" in outcome.err
        assert cli("amend", out, "--set", "max_calls", "1", "--out", out).err == ""


def test_the_samples_are_clean(refund, statement):
    assert refund.check() == statement.check() == []


@pytest.mark.parametrize("manifest", sorted(ROOT.glob("datasets/*/*/activity.toml")), ids=str)
def test_the_examples_are_clean(cli, manifest):
    assert cli("check", manifest.parent).out.endswith("0 errors, 0 warnings\n")


def test_words_about_scripts_are_no_script(cli, copy):
    view = '<!-- <script> --><p title="online" data-once="1">javascript: {{ onload }}</p>'
    assert cli("check", copy("refund", (VIEW, "", view))).code == 0


def test_a_problem_reads_like_any_error(cli, copy):
    folder = copy("refund", (M, "shop.order.total <", "shpo.order.total <"))
    assert cli("check", folder).out.splitlines() == [
        "error[M01]: unknown name `shpo` in the criterion `small`",
        f"  {folder}/activity.toml:39, at criteria.small.condition",
        "    shpo.order.total < 1000",
        "    ^^^^",
        "help: did you mean `shop`?",
        "",
        f"{folder}: 1 error, 0 warnings",
    ]


@pytest.mark.parametrize(
    "damage", [(M, "[input]", "[input"), (CASE, "</cmmn:case>", ""), (M, "< 1000", "< <")]
)
def test_an_unreadable_activity_exits_2(cli, copy, damage):
    folder = copy("refund", damage)
    outcome = cli("check", folder)
    assert (outcome.code, outcome.out) == (2, "")
    assert f"{folder / damage[0]}:" in outcome.err
    assert cli("check", folder / "nowhere").code == 2


def test_the_manual_is_brought_up_to_date_without_a_new_version(cli, copy):
    folder = copy("refund", (M, "version = 7", "version = 9"))
    assert cli("check", folder).code == 1
    assert "version 9" in cli("amend", folder, "--refresh-manual", "--out", folder).out
    assert cli("check", folder).code == 0


def test_the_docs_list_every_code_and_claim_only_what_is_tested():
    page = (ROOT / "docs" / "review.md").read_text(encoding="utf-8")
    rows = dict(re.findall(r"(?m)^\| ([GCFM]\d\d) \|[^|]*\|([^|]*)\|", page))
    counts = {"G": 17, "C": 8, "F": 6, "M": 10}
    assert list(rows) == [f"{k}{n:02}" for k, count in counts.items() for n in range(1, count + 1)]
    assert {code for code, checked in rows.items() if checked.strip()} == {
        case[0] for case in ERRORS + WARNINGS
    }


@pytest.mark.parametrize("name", ["manifest", "flow"])
def test_the_published_schemas_are_current_and_fit_the_examples(cli, name):
    published = (ROOT / "docs" / "schemas" / f"{name}.json").read_text(encoding="utf-8")
    assert cli("schema", name).out == published, (
        f"run: lab schema {name} > docs/schemas/{name}.json"
    )
    file = {"manifest": M, "flow": FLOW}[name]
    validator = jsonschema.Draft202012Validator(json.loads(published))
    for path in [*ROOT.glob(f"datasets/*/*/{file}"), *ROOT.glob(f"tests/activity/*/{file}")]:
        validator.validate(tomllib.loads(path.read_text(encoding="utf-8")))
    assert not validator.is_valid({"name": "x", "nmae": "y"})


def test_the_docs_say_which_codes_the_audit_checks():
    page = (ROOT / "docs" / "review.md").read_text(encoding="utf-8")
    source = (ROOT / "lab" / "host" / "compliance.py").read_text(encoding="utf-8")
    claimed = re.findall(r"(?m)^\| ([GCF]\d\d) \|.*\| yes \|$", page)
    assert set(claimed) == set(re.findall(r'"([GCF]\d\d)"', source))


def test_the_manifest_in_the_docs_is_sound(cli, copy):
    page = (ROOT / "docs" / "activities.md").read_text(encoding="utf-8")
    manifest = re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1]
    assert cli("check", copy("refund", (M, "", manifest))).code == 0
