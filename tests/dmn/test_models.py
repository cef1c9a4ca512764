from datetime import date
from decimal import Decimal

import polars as pl
import pytest

from lab import dmn
from lab.errors import LabError, ModelError, UsageError
from tests.dmn.build import (
    DMN,
    context,
    decision,
    imported,
    input_data,
    item,
    knowledge,
    literal,
    model,
    service,
    table,
    table_model,
    xml,
)

CAMUNDA = "http://camunda.org/schema/1.0/dmn"


@pytest.fixture(scope="module")
def loan():
    risk = table("UNIQUE", ["applicant.age"], ['< 25 -> "high"', '[25..70) -> "low"'])
    rate = table("FIRST", ["Risk", "amount"], ['"low" | < 1000 -> 0.1', "- | - -> 0.2"])
    return model(
        item("person", age="number", born="date"),
        input_data("applicant", "person"),
        input_data("amount", "number"),
        decision("Review"),
        decision("Risk", risk),
        decision("Rate", rate),
        decision("Offer", 'if Review = "ok" then amount * Rate else null'),
        decision("Born", "applicant.born"),
        service("Pricing", ["Rate"], ["amount"], ["Risk"]),
    )


def test_an_explanation_has_the_inputs_the_rules_and_the_version(loan):
    found = loan.explain("Rate", {"applicant": {"age": 30}, "amount": 500, "unread": 1})
    assert (found.value, found.rules, found.version) == (Decimal("0.1"), (1,), loan.version)
    assert found.inputs == {"applicant": {"age": 30, "born": None}, "amount": 500}
    assert found.decisions == {"Risk": "low"}
    assert str(found.hits[0]) == "rule 2 of `Risk`, with applicant.age = 30"
    assert (found.missing, found.reasons) == ((), ())


def test_an_explanation_walks_the_whole_graph_for_what_is_missing(loan):
    found = loan.explain("Offer", {"applicant": {}})
    assert {missing.name: missing.needed_by for missing in found.missing} == {
        "Review": ("Offer",),
        "amount": ("Offer", "Rate"),
        "applicant.age": ("Risk",),
    }
    assert "amount, needed by Offer, Rate" in str(found)


@pytest.mark.parametrize(
    ("name", "inputs", "reason"),
    [
        ("Risk", {"applicant": {"age": 99}}, "no rule of `Risk`"),
        ("Risk", {"applicant": {"age": "old"}}, "`applicant` does not fit its type: in `age`"),
        ("Risk", {}, "`applicant` was not given"),
        ("Offer", {"Review": "no"}, "decision `Offer` gives null"),
    ],
)
def test_every_null_has_a_reason(loan, name, inputs, reason):
    found = loan.explain(name, inputs)
    assert found.value is None
    assert reason in found.reasons[0]


def test_a_conclusion_cannot_be_overridden_except_as_a_services_input(loan):
    inputs = {"applicant": {"age": 20}, "amount": 5, "Risk": "low"}
    assert loan.decide("Rate", inputs) == Decimal("0.2")
    assert loan.decide("Pricing", inputs) == Decimal("0.1")
    assert loan.explain("Pricing", {"amount": 5}).missing == (dmn.Missing("Risk", ("Pricing",)),)


def test_declared_dates_may_be_text(loan):
    assert loan.decide("Born", {"applicant": {"born": "2001-02-03"}}) == date(2001, 2, 3)


def test_near_misses_are_named(loan):
    with pytest.raises(UsageError, match="did you mean `Rate`"):
        loan.decide("rate", {})
    with pytest.raises(UsageError, match="`amount` is missing, but `Amount` was given"):
        loan.decide("Rate", {"Amount": 5})
    for found in (table_model("FIRST", ["a.b"], ["- -> 1"]), model(decision("D", "a.b"))):
        with pytest.raises(UsageError, match=r"`a` is missing, but `a\.b` was given"):
            found.decide("D", {"a.b": 5})


def test_tables_nested_in_boxes_see_the_names_around_them():
    inner = table("FIRST", ["n"], ["> limit -> n * 2", "- -> 0"])
    loop = f'<for iteratorVariable="n"><in>{literal("xs")}</in><return>{inner}</return></for>'
    found = model(decision("D", context(loop, limit=literal("1"))))
    assert found.decide("D", {"xs": [1, 2], "n": 50, "limit": 50}) == [0, 4]


def test_a_relations_cells_do_not_see_one_another():
    row = f"<row>{literal('1')}{literal('a')}</row>"
    found = model(decision("D", f'<relation><column name="a"/><column name="b"/>{row}</relation>'))
    assert found.decide("D", {"a": 7}) == [{"a": 1, "b": 7}]


def test_recursion_works_and_has_a_limit():
    body = table("FIRST", ["n"], ["0 -> 1", "- -> n * f(n - 1)"])
    found = model(knowledge("f", ["n"], body), decision("D", "f(x)"))
    assert found.decide("D", {"x": 5}) == 120
    runaway = found.explain("D", {"x": -1})
    assert runaway.value is None
    assert any("limit" in reason for reason in runaway.reasons)


def test_a_recursive_type():
    tree = item("node", label="string", below="nodes"), item("nodes", "node", many=True)
    found = model(*tree, input_data("x", "node"), decision("D", "x.below[1].label"))
    assert found.decide("D", {"x": {"label": "a", "below": [{"label": "b"}]}}) == "b"
    with pytest.raises(dmn.DecisionError, match="in `below`, in item 1, in `label`"):
        found.decide("D", {"x": {"label": "a", "below": [{"label": 2}]}})


@pytest.mark.parametrize("value", ["120", True, -1])
def test_an_input_that_does_not_fit_never_falls_to_the_catch_all_rule(value):
    logic = decision("D", table("FIRST", ["x"], ["> 100 -> 1", "- -> 0"]))
    found = model(item("t", "number", allowed=">= 0"), input_data("x", "t"), logic)
    with pytest.raises(dmn.DecisionError, match="the input `x` does not fit"):
        found.decide("D", {"x": value})
    with pytest.raises(dmn.DecisionError, match=r"in row 1 \(from 0\) and 1 more, the input `x`"):
        found.decide_frame("D", pl.DataFrame({"x": [None, value, value]}))


def test_camunda_reads_upstream_decisions_by_id_or_by_output_name():
    dish = table("FIRST", ["season"], ['- -> "stew" | 2'], outputs=["dish", "price"])
    found = model(
        decision("Dish of the day", dish, id="daily"),
        decision("D", "[dish, daily.price]", needs=["daily"]),
        namespace=CAMUNDA,
    )
    assert found.decide("D", {"season": "winter"}) == ["stew", 2]
    assert found.decisions["D"].reads == {("Dish of the day",)}


def test_flowable_and_juel_cells():
    rules = ["== 'a' | ${y > 1 && y < 5} -> == 'both'", "!= 'a' | - -> ${y + 1}"]
    found = model(decision("D", table("FIRST", ["x", "y"], rules)), namespace="flowable.org/dmn")
    assert found.decide("D", {"x": "a", "y": 2}) == "both"
    assert found.decide("D", {"x": "b", "y": 2}) == 3


@pytest.mark.parametrize(
    ("namespace", "text", "expected"),
    [
        ("flowable.org/dmn", "x gt 5", True),
        ("flowable.org/dmn", "empty y", True),
        ("flowable.org/dmn", "if x > 5 then 1 else 2", 1),
        (CAMUNDA, "x > 5 && x % 2 == 1 ? 'odd' : 'even'", "odd"),
    ],
)
def test_juel_that_an_engine_reads_unmarked(namespace, text, expected):
    assert model(decision("D", text), namespace=namespace).decide("D", {"x": 7}) == expected


def test_a_name_shared_with_a_built_in_is_read_only_where_it_is_no_call():
    found = model(
        input_data("date"),
        knowledge("same", ["v"], "v"),
        decision("count", "count(D)"),
        decision("D", '[count([1]), date("2024-05-14").day]'),
        decision("Passed", "[same(count), same(date)]"),
    )
    assert found.decide("Passed", {"date": "x"}) == [2, "x"]
    assert found.decisions["D"].reads == set()
    assert found.decisions["Passed"].reads == {("count",), ("date",)}


def test_an_undeclared_input_inside_a_filter_is_read_afresh():
    found = table_model("FIRST", ["x"], ["[1, 2, 3][item > least] -> [1, 2, 3][item > least]"])
    rows = [{"x": 2, "least": least} for least in (0.5, 1.5, 2.5)]
    assert [found.decide("D", row) for row in rows] == [[1, 2, 3], [2, 3], None]
    assert found.decide_frame("D", pl.DataFrame(rows)).to_list() == [[1, 2, 3], [2, 3], None]


def nested(depth):
    return context(a=nested(depth - 1)) if depth else literal("1")


@pytest.mark.parametrize(
    ("members", "message", "line"),
    [
        ([decision("D", "1 +")], "in decision `D`", 2),
        ([decision("D", table("FIRST", ["x"], ["1 -> 1", "[1.. -> 2"]))], "rule 2 of decision", 4),
        ([decision("D", table("FIRST", ["x", "y"], ["1 -> 1"]))], "rule 1 has 1 input", 3),
        ([decision("D", table("FRIST", ["x"], []))], "unknown hitPolicy `FRIST`", 2),
        ([decision("D", literal("a.b()", expressionLanguage="groovy"))], "`groovy`", 2),
        ([decision("D", table("FIRST", ["x"], [".startsWith('a') -> 1"]))], "startsWith", 3),
        ([decision("D", "x.getName()")], "getName", 2),
        ([knowledge("f", [], "1", kind="Java")], "Java function", 2),
        ([knowledge("f", [], "1", kind="PMML")], "PMML function", 2),
        ([decision("D", 'function() external {java: {class: "a"}}')], "Java", 2),
        ([decision("D", "1", type="numbr")], "unknown type `numbr`", 2),
        ([item("a", "b"), item("b", "a")], "defined as itself", 1),
        ([decision("D", "1", needs=["gone"])], "points at `#gone`", 2),
        ([decision("D", "1"), decision("D", "2", id="other")], "two decisions are named", 2),
        ([decision("A", "B"), decision("B", "A")], "decisions need one another", 2),
        ([decision("D", "<unaryTests/>")], "`<unaryTests>`", 2),
        ([decision("D", nested(50))], "nest more than 40", 2),
        ([decision(f"d{n}", f"d{n + 1}") for n in range(101)], "chain of more than 100", 2),
    ],
)
def test_a_bad_model_is_refused_with_its_line(members, message, line):
    with pytest.raises(LabError) as raised:
        model(*members)
    assert message in raised.value.message
    assert str(raised.value.place) == f"model.dmn:{line}"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("<text>5</text>", "5", "`<inputEntry>` holds bare text"),
        ("<text>5</text>", "<Text>5</Text>", "did you mean `<text>`"),
        ("<text>5</text>", "<value>5</value>", "no element `<value>`"),
        ("<rule>", '<rule xmlns="">', "not in the model's namespace"),
        ("<rule>", '<rule xmlns="http://www.omg.org/spec/DMN/20180521/MODEL/">', "namespace"),
        ("defaultOutputEntry", "defaultOutput", "did you mean `<defaultOutputEntry>`"),
        ("decisionTable", "decisiontable", "did you mean `<decisionTable>`"),
        ("hitPolicy", "hitpolicy", "did you mean `hitPolicy`"),
        ("aggregation", "aggregator", "did you mean `aggregation`"),
    ],
)
def test_a_slip_in_the_markup_is_not_passed_over(old, new, words):
    rules = table("COLLECT:SUM", ["x"], ["5 -> 1"], outputs=[{"default": "7"}])
    with pytest.raises(ModelError, match=words):
        model(decision("D", rules.replace(old, new)))


def test_a_misspelt_field_is_not_taken_for_null():
    found = model(item("T", amount="number"), input_data("o", "T"), decision("D", "o.amount"))
    assert found.decide("D", {"o": {"amount": 1, "Amount": 2}}) == 1
    with pytest.raises(UsageError, match="`amount` is missing, but `Amount` was given"):
        found.decide("D", {"o": {"Amount": 1}})


@pytest.mark.parametrize("name", ["containsOnly", "D", "Number"])
def test_an_unknown_function_never_passes_for_a_cell_that_does_not_match(name):
    logic = table("FIRST", ["x"], [f"{name}(?, [1]) -> 1", "- -> 2"])
    found = model(decision("D", logic), decision("Number", "1", type="number"))
    with pytest.raises(dmn.DecisionError, match=f"unknown function `{name}` in rule 1"):
        found.decide("D", {"x": [1]})


LIBRARY = xml(input_data("n"), decision("Twice", "n * 2"), namespace="urn:lib")


@pytest.mark.parametrize("location", [None, "库.dmn", "%E5%BA%93.dmn", "https://example.invalid/x"])
def test_an_import_is_found_by_location_or_by_namespace(tmp_path, location):
    (tmp_path / "库.dmn").write_bytes(LIBRARY)
    (tmp_path / "broken.dmn").write_text("<")
    main = xml(imported("lib", "urn:lib", location), decision("D", "lib.Twice"))
    (tmp_path / "main.dmn").write_bytes(main)
    found = dmn.load(tmp_path / "main.dmn")
    assert [found.decide("D", inputs) for inputs in ({"n": 2}, {"lib.n": 3})] == [4, 6]


@pytest.mark.parametrize(
    "location", ["../lib.dmn", "a/../../lib.dmn", "{}", "file://{}", "link.dmn"]
)
def test_an_import_cannot_leave_the_folder(tmp_path, location):
    outside, folder = tmp_path / "lib.dmn", tmp_path / "models"
    outside.write_bytes(LIBRARY)
    folder.mkdir()
    (folder / "link.dmn").symlink_to(outside)
    main = xml(imported("lib", "urn:lib", location.format(outside)), decision("D", "lib.Twice"))
    (folder / "main.dmn").write_bytes(main)
    with pytest.raises(ModelError, match="outside the model's folder"):
        dmn.load(folder / "main.dmn")


def test_an_entity_is_not_read(tmp_path):
    use = "<literalExpression><text>&e;</text></literalExpression>"
    (tmp_path / "other.txt").write_text("42")
    start = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{(tmp_path / "other.txt").as_uri()}">]>'
    with pytest.raises(ModelError, match="entity"):
        dmn.parse(start.encode() + xml(decision("D", use)), "model.dmn")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_files_in_other_encodings(encoding):
    declared = encoding.removesuffix("-sig")
    text = f'<?xml version="1.0" encoding="{declared}"?>' + xml(decision("折扣", '"九折"')).decode()
    assert dmn.parse(text.encode(encoding), "model.dmn").decide("折扣") == "九折"


def test_another_kind_of_xml_is_refused():
    with pytest.raises(ModelError, match="not a DMN model"):
        dmn.parse(xml().replace(DMN.encode(), b"http://www.omg.org/spec/BPMN/"), "model.dmn")
