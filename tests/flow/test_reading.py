import tomllib
from datetime import timedelta

import jsonschema
import pytest

from lab import flow
from lab.errors import LabError
from tests.flow.driver import MONTH_END, edited, parse


def line_of(text):
    return MONTH_END[: MONTH_END.index(text)].count("\n") + 1


def summary(model):
    elements = {name: (e.kind, e.structure, e.settings) for name, e in model.elements.items()}
    return elements, {(c.id, c.owner, c.role, c.text) for c in model.conditions}


def test_what_a_host_reads():
    model = parse(MONTH_END)
    fetch, explain = model.steps["fetch bank"], model.steps["explain"]
    assert (fetch.tool, fetch.retries, fetch.interval) == (
        "bank_statement",
        2,
        timedelta(minutes=1),
    )
    assert model.steps["读取账簿"].tool == "读取账簿"
    assert (
        fetch.outputs["recon", "bank", "total"].expression.compile()({"output": {"total": 3}}) == 3
    )
    assert explain.render({"gap": "{{gap}} \\1"}) == "Explain a gap of {{gap}} \\1."
    assert explain.output_schema["properties"] == {"score": {"maximum": 0.5}}
    assert [model.elements[name].kind for name in ("match", "type it in", "receipt")] == [
        *("decision", "human", "listener")
    ]


def test_every_expression_has_its_line_and_description():
    found = {f.description: (f.place.line, f.locals) for f in parse(MONTH_END).expressions}
    assert found["the precondition of `send`"] == (line_of('"approved"'), ("args",))
    assert found["the input `gap` of `explain`"] == (line_of("input = { gap"), ())
    assert found["the port `report`"] == (line_of("report ="), ())
    assert found["the output `recon.result.why` of `explain`"] == (
        *(line_of("recon.result.why"), ("args", "output")),
    )


def test_what_is_left_undeclared_is_known():
    assert not any(step.undeclared for step in parse(MONTH_END).steps.values())
    bare = parse('[[steps]]\nname = "a"\nkind = "human"').steps["a"]
    assert bare.undeclared == ("input", "output", "on_failure", "listener")


def test_the_published_schema_takes_a_flow_and_not_a_misspelling():
    validator = jsonschema.Draft202012Validator(flow.json_schema())
    assert validator.is_valid(tomllib.loads(MONTH_END))
    assert not validator.is_valid(tomllib.loads(MONTH_END.replace("skip_if", "skipif")))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('name = "Month end"', '\ufeff# note\r\nname = "Month end"'),
        ('"recon.bank.total" =', "recon.bank.total ="),
        ('kind = "llm"', 'kind = "LLM"'),
        ('"PT1M"', '"pt60s"'),
        ('"small"', '"""\n  small\n"""'),
        ('type = "object", required = ["why"]', 'required = ["why"], type = "object"'),
    ],
)
def test_other_ways_to_write_the_same(old, new):
    assert summary(edited(old, new)) == summary(parse(MONTH_END))


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ('rework_from = "match"', 'rework_from = "send"', "structure"),
        ('parallel = "gather"\n', "", "structure"),
        ("skip_if", "run_if", "structure"),
        ('done_when = "explained"', "", "structure"),
        ('"receipt"', '"reply"', "structure"),
        ("reminders = 1", 'reminders = 1, then = "continue"', "structure"),
        (', fallback = "type it in"', "", "structure"),
        ('"Gap"', '"Other"', "structure"),
        ('"recon.result"', '"recon.bank"', "settings"),
        ('"bank_statement"', '"other"', "settings"),
        ('kind = "system"', 'kind = "pure"', "settings"),
        ("input.data.contact", "input.message", "settings"),
        ("output.why", "output.how", "settings"),
        ("recon.result.why", "recon.result.how", "settings"),
        ("retries = 2", "retries = 3", "settings"),
        ("PT1M", "PT2M", "settings"),
        ("P3D", "P4D", "settings"),
        ("reminders = 1", "reminders = 2", "settings"),
        ("Explain a", "Excuse a", "settings"),
        ("0.5", "0.6", "settings"),
        ('"execute"', '"decide"', "settings"),
        ('"clerk"', '"manager"', "settings"),
    ],
)
def test_every_difference_shows(old, new, part):
    def parts(model):
        return {name: getattr(element, part) for name, element in model.elements.items()}

    assert parts(edited(old, new)) != parts(parse(MONTH_END))


def test_a_precondition_changes_only_the_conditions():
    elements, conditions = summary(edited('decision = "Gap"', 'decision = "Gap"\nrequire = "x"'))
    assert elements == summary(parse(MONTH_END))[0]
    assert ("match.require[0]", "match", "precondition", "x") in conditions


@pytest.mark.parametrize(
    ("old", "new", "message", "at"),
    [
        ("skip_if", "skipif", "unknown key `skipif`", "skip_if"),
        ('"approved"', '"approved and"', "in the precondition of `send`", '"approved"'),
        ('deadline = "P3D", ', "", "`deadline` is missing", '"P3D"'),
        ('"P3D"', "3", "`3` is not an ISO 8601 duration", '"P3D"'),
        ('"P3D"', '"PT0S"', "a deadline of no length", '"P3D"'),
        ('name = "send"', 'name = "match"', "`match` is declared twice", 'name = "send"'),
        ('"receipt"', '"match"', "an event that has a step's name", '"receipt"'),
        ('event = "receipt", ', "", "waits for nothing but its deadline", '"receipt"'),
        ("reminders = 1", 'then = "fallback"', "and has none", '"receipt"'),
        ('k = "type it in"', 'k = "type it"', "which is not a step", 'k = "type it in"'),
        ('k = "type it in"', 'k = "match"', "is not a human step", 'k = "type it in"'),
        ("{ retries = 1 }", '{ fallback = "type it in" }', "already stands in", "{ retries = 1 }"),
        ('role = "clerk"', 'skip_if = "x"', "is a fallback, and cannot have", 'role = "clerk"'),
        ('from = "match"', 'from = "mach"', "`rework_from` is `mach`", "rework_from"),
        ('decision = "Gap"', 'role = "x"', "cannot have `role`", 'decision = "Gap"'),
        ('done_when = "e', 'run_if = "e', "both `skip_if` and `run_if`", "done_when"),
        ("template = ", "description = ", "has no `template`", 'kind = "llm"'),
        ("{{ gap }}", "{{gaps}}", "no such input", "template"),
        ('type = "object"', 'type = "thing"', "is not a JSON Schema", "output_schema"),
        ("recon.result.gap", "recon.gap", "is not a field", "recon.result.gap"),
        ('skip_if = "small"', 'parallel = "gather"', "is split", 'name = "explain"'),
        ('"input.data.month"', '"recon.books"', "reads `recon.books.total`", '"fetch bank"'),
        ("recon.books.total", "recon.bank.total", "writes `recon.bank.total`", '"fetch bank"'),
    ],
)
def test_a_mistake_is_named_with_its_line_and_help(old, new, message, at):
    with pytest.raises(LabError) as caught:
        edited(old, new)
    error = caught.value
    assert message in error.message
    assert (error.place.file, error.place.line) == ("flow.toml", line_of(at))
    assert error.help or "such as" in error.message
