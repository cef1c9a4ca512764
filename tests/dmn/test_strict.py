"""What the replay engine relies on: no definite answer that the recorded values do not support."""

import pytest

from lab import dmn, feel
from lab.errors import ExpressionError
from tests.dmn.build import (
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

PSEUDONYM = feel.Opaque("3f9a")


def strictly(found, scope):
    hits = []
    bound = found.bind(lambda table, mask: hits.append((table.name, mask)))
    return bound["D"](scope), hits


@pytest.mark.parametrize(
    ("policy", "rules", "args", "value", "mask"),
    [
        ("FIRST", ["1 | - -> 1", "- | 2 -> 2"], {"a": 1}, 1, 0b01),
        ("FIRST", ["2 | 2 -> 1", "1 | - -> 2"], {"a": 1}, 2, 0b10),
        ("FIRST", ["- | 2 -> 7", "1 | - -> 7"], {"a": 1}, 7, 0b10),
        ("FIRST", ["- | null -> 1", "- | - -> 2"], {"a": 1}, 1, 0b01),
        ("FIRST", ["- | not(null) -> 1", "- | - -> 2"], {"a": 1}, 2, 0b10),
        ("FIRST", ["- | not(null) -> 1"], {"b": PSEUDONYM}, 1, 0b1),
        ("FIRST", ["< 3 | - -> 1", "- | - -> 2"], {"a": None}, 2, 0b10),
        ("FIRST", ["1 | - -> 1", "- | > args.c -> 2"], {"a": 1, "b": 1}, 1, 0b01),
        ("UNIQUE", ["2 | 2 -> 1"], {"a": 1}, None, 0),
        ("ANY", ["1 | - -> 5", "- | 2 -> 5"], {"a": 1}, 5, 0b01),
        ("COLLECT:MAX", ["1 | - -> 5", "- | 2 -> 4"], {"a": 1}, 5, 0b01),
        ("COLLECT", ["1 | - -> 5", "2 | 2 -> 4", "- | - -> 3"], {"a": 1}, [5, 3], 0b101),
    ],
)
def test_an_unknown_that_cannot_matter_does_not(policy, rules, args, value, mask):
    found = table_model(policy, ["args.a", "args.b"], rules)
    assert strictly(found, {"args": args}) == (value, [("D", mask)])


@pytest.mark.parametrize(
    ("policy", "rules", "args", "raised"),
    [
        ("FIRST", ["- | 2 -> 1", "1 | - -> 2"], {"a": 1}, feel.Unknown),
        ("FIRST", ['- | not("x") -> 1'], {"a": 1}, feel.Unknown),
        ("FIRST", ['- | "x" -> 1', "- | - -> 2"], {"b": PSEUDONYM}, feel.Unknown),
        ("FIRST", ["> args.c | - -> 1", "- | - -> 2"], {"a": 1}, feel.Unknown),
        ("FIRST", ["1 | - -> args.c"], {"a": 1}, feel.Unknown),
        ("UNIQUE", ["1 | - -> 5", "- | 2 -> 5"], {"a": 1}, feel.Unknown),
        ("COLLECT:COUNT", ["1 | - -> 5", "- | 2 -> 5"], {"a": 1}, feel.Unknown),
        ("FIRST", ["< 3 | - -> 1", "- | - -> 2"], {"a": "2"}, feel.Failed),
        ("FIRST", ['"2" | - -> 1', "- | - -> 2"], {"a": 2}, feel.Failed),
        ("FIRST", ["not(2) | - -> 1", "- | - -> 2"], {"a": "2"}, feel.Failed),
        ("UNIQUE", ["1 | - -> 1", "- | - -> 2"], {"a": 1}, feel.Failed),
        ("FIRST", ["1 | - -> 1 / 0"], {"a": 1}, feel.Failed),
    ],
)
def test_what_history_cannot_answer_is_raised_every_time(policy, rules, args, raised):
    decide = table_model(policy, ["args.a", "args.b"], rules).bind()["D"]
    for _ in range(2):
        with pytest.raises(raised):
            decide({"args": args})


def test_a_presence_cell_does_not_excuse_an_unknown_inside_a_calculation():
    found = table_model("FIRST", ["args.a + 1"], ["null -> 1"])
    with pytest.raises(feel.Unknown):
        strictly(found, {"args": {}})


@pytest.mark.parametrize(
    "members",
    [
        [decision("D", table("FIRST", [{"name": "x", "allowed": "1, 2"}], ["- -> 1"]))],
        [decision("D", table("FIRST", ["x"], ["- -> x"], outputs=[{"allowed": "1, 2"}]))],
        [decision("D", "x", type="string")],
        [item("t", "number", allowed="1, 2"), input_data("x", "t"), decision("D", "x")],
        [decision("D", "nonesuch(x)")],
    ],
)
def test_a_value_that_the_model_does_not_allow_fails(members):
    with pytest.raises(feel.Failed):
        strictly(model(*members), {"x": 3})


def test_siblings_come_from_the_scope_and_only_when_read():
    found = model(decision("A", "1"), decision("B", "2"), decision("D", "if A = 9 then A else B"))
    assert strictly(found, {"A": 9})[0] == 9


def layered(*, limit="5", cell='"gold"', allowed='"yes", "no"', sibling="1", spare="1"):
    grade = table("FIRST", ["n", "input.tier"], [f'> {limit} | {cell} -> "yes"', '- | - -> "no"'])
    own = table("UNIQUE", ["g"], ["- -> g"])
    return model(
        item("answer", "string", allowed=allowed),
        knowledge("grade", ["n"], grade),
        knowledge("spare", [], spare),
        decision("Other", sibling),
        decision(
            "D", context(literal("t"), g=literal("grade(args.n + Other)"), t=own), type="answer"
        ),
        names=["args", "input"],
    )


def test_a_decision_knows_what_it_reads_through_what_it_calls():
    found = layered().decisions["D"]
    assert found.reads == {("args", "n"), ("input", "tier"), ("Other",)}
    assert found.strings == {"gold", "yes", "no"}
    assert [table.name for table in found.tables] == ["D / t", "grade"]
    assert found.tables[1].rules[0].inputs == ("> 5", '"gold"')
    assert feel.parse("input.tier").tree in found.trees
    scope = {"args": {"n": 9}, "input": {"tier": "gold"}, "Other": 1}
    assert strictly(layered(), scope) == ("yes", [("grade", 1), ("D / t", 1)])


@pytest.mark.parametrize(
    ("change", "matters"),
    [
        ({"limit": "6"}, True),
        ({"cell": '"gold "'}, True),
        ({"allowed": '"yes"'}, True),
        ({"limit": "\n 5 /* five */"}, False),
        ({"sibling": "2"}, False),
        ({"spare": "2"}, False),
    ],
)
def test_the_fingerprint_follows_what_can_change_the_conclusion(change, matters):
    before, after = layered().decisions["D"], layered(**change).decisions["D"]
    assert (before.fingerprint != after.fingerprint) is matters


def test_decisions_inside_a_called_service_are_the_callers_own():
    def calling(inner):
        parts = input_data("n"), decision("Inner", inner), service("S", ["Inner"], ["n"])
        return model(*parts, decision("D", "S(args.n)"))

    found = calling("n + log.extra")
    assert found.decisions["D"].reads == {("args", "n"), ("log", "extra")}
    assert found.decisions["D"].fingerprint != calling("n").decisions["D"].fingerprint
    assert strictly(found, {"args": {"n": 1}, "log": {"extra": 2}, "Inner": 99})[0] == 3


def test_imports_come_from_memory_and_count_in_the_fingerprint():
    def importing(logic):
        files = {"lib.dmn": xml(decision("Limit", logic), namespace="urn:lib")}
        main = xml(imported("lib", "urn:lib", "lib.dmn"), decision("D", "lib.Limit + 1"))
        return dmn.parse(main, "rules/main.dmn", read=files.__getitem__)

    found = importing("args.n")
    assert found.decisions["D"].reads == {("args", "n")}
    assert found.decisions["D"].fingerprint != importing("args.n + 0").decisions["D"].fingerprint
    assert strictly(found, {"args": {"n": 1}})[0] == 2


def test_the_clock_is_a_read_and_comes_from_the_scope():
    found = model(knowledge("f", [], "today()"), decision("D", "f().year"))
    assert found.decisions["D"].reads == {(feel.NOW,)}
    assert strictly(found, {feel.NOW: feel.temporal("1999-05-14T00:00:00Z")})[0] == 1999


def test_an_unknown_name_is_reported_where_it_stands():
    found = table_model("FIRST", ["args.a"], ["1 -> 1", "> arg.b -> 2"])
    with pytest.raises(ExpressionError) as raised:
        found.check_names({"args"}, ())
    assert raised.value.message == "unknown name `arg` in rule 2 of decision `D`"
    assert str(raised.value.place) == "model.dmn:4"
    assert raised.value.help == "did you mean `args`?"
    layered().check_names({"args", "input"}, ())


def test_a_decision_cannot_read_itself():
    with pytest.raises(ExpressionError, match="`D`"):
        model(decision("D", "D + 1"), names=["D"]).check_names({"D"}, ())


@pytest.mark.parametrize("column", ["Other", "Other.field"])
@pytest.mark.parametrize("raised", [feel.Unknown, feel.Failed])
def test_a_sibling_that_is_undecided_is_not_absent(column, raised):
    class Scope:
        def __getitem__(self, name):
            raise raised("undecided upstream")

    found = model(decision("Other", "1"), decision("D", table("FIRST", [column], ["null -> 1"])))
    with pytest.raises(raised, match="undecided upstream"):
        strictly(found, Scope())


@pytest.mark.parametrize("value", [["a"], {"a": 1}, True])
@pytest.mark.parametrize("cell", ['"a"', 'not("a")', "[1..2]"])
def test_no_kind_of_wrong_input_falls_to_the_catch_all_rule(cell, value):
    with pytest.raises(feel.Failed):
        strictly(table_model("FIRST", ["x"], [f"{cell} -> 1", "- -> 2"]), {"x": value})


def test_a_list_of_pseudonyms_is_unknown():
    with pytest.raises(feel.Unknown):
        strictly(table_model("FIRST", ["x"], ['["a"] -> 1', "- -> 2"]), {"x": [PSEUDONYM]})
