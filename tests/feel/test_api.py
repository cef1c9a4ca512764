import datetime as dt
import decimal
import enum
import pickle
import subprocess
import sys
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from lab import feel
from lab.errors import ExpressionError, UsageError
from lab.feel import tree, types

ITEM_FIELDS = {"results": ("step", "input", "output")}


class Cabin(enum.Enum):
    ECONOMY = "economy"


@dataclass
class Seat:
    row: int


def test_floats_enter_through_their_decimal_text():
    assert feel.evaluate("0.1 + 0.2 = x", {"x": 0.3}) is True


def test_arithmetic_ignores_the_threads_decimal_context():
    text = "[x * 3, -x, abs(-x), x + 1, x / 1, sum([x, x]), modulo(x, 1), decimal(x, 4), string(x)]"
    variables = {"x": Decimal("123456.123456")}
    expected = feel.evaluate(text, variables)
    with decimal.localcontext(prec=2, rounding=decimal.ROUND_UP, traps=[decimal.Inexact]):
        assert feel.evaluate(text, variables) == expected
    assert expected[0] == Decimal("370368.370368")


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (float("nan"), "null"),
        (Decimal("Infinity"), "null"),
        (120.0, "120"),
        ((1, [True]), "[1, [true]]"),
        ({1: {"a"}}, '{"1": ["a"]}'),
        (Fraction(1, 4), "0.25"),
        (Cabin.ECONOMY, '"economy"'),
        (Seat(3), "{row: 3}"),
        (np.float32(0.1), "0.1"),
        (np.float64(0.1), "0.1"),
        (np.array([1, 2]), "[1, 2]"),
        (np.bool_(True), "true"),
        (np.str_("a"), '"a"'),
        (np.datetime64("2024-05-14T15:00:00.000000001"), '@"2024-05-14T15:00:00.000000001"'),
        (np.datetime64("NaT", "ns"), "null"),
        (np.timedelta64(1, "ns"), '@"PT0.000000001S"'),
        (pd.NA, "null"),
        (pd.NaT, "null"),
        (pd.Timestamp("2024-05-14T15:00:00.000000001Z"), '@"2024-05-14T15:00:00.000000001Z"'),
        (pd.Series([1.5, None]), "[1.5, null]"),
        (dt.timedelta(hours=-1), '@"-PT1H"'),
    ],
)
def test_python_values_become_feel_values(given, shown):
    assert feel.show(feel.to_feel(given)) == shown


@pytest.mark.parametrize(
    "value",
    [
        dt.date(2024, 5, 14),
        dt.time(1, 2, 3, 4, dt.timezone(dt.timedelta(hours=8))),
        dt.datetime(2024, 10, 27, 2, 30, tzinfo=ZoneInfo("Europe/Paris"), fold=1),
        dt.timedelta(days=-2, microseconds=1),
        {"a": [Decimal("0.10"), 5, None]},
    ],
)
def test_python_values_come_back_unchanged(value):
    assert repr(feel.evaluate("x", {"x": value})) == repr(value)


def test_what_python_cannot_hold_stays_a_feel_value():
    assert feel.evaluate('@"-0044-03-15"') == feel.Date(-44, 3, 15)
    assert feel.evaluate('@"PT0.000000001S"') == feel.DaysDuration(1)


def test_unusable_python_values_are_refused():
    loop = []
    loop.append(loop)
    for value, message in [(object(), "Python `object`"), (loop, "contains itself")]:
        with pytest.raises(UsageError, match=message):
            feel.evaluate("x", {"x": value})


def test_json_form():
    value = [feel.temporal("P1D"), feel.Range(1, 2, True, False), {"who": feel.Opaque("p1")}, True]
    assert feel.to_json(value) == ["P1D", "[1..2)", {"who": "p1"}, True]


def test_a_result_is_the_callers_own():
    feel.evaluate("[1]").append(2)
    assert feel.evaluate("[1]") == [1]


def test_names_and_keys_come_from_the_variables():
    variables = {"折扣 上限": 2, "in1": {"Pre-bureau risk": 3, "date of check in": 4}}
    assert feel.evaluate("折扣  上限 * in1.Pre-bureau risk + in1.date of check in", variables) == 10


def test_explain_places_the_first_cause_first():
    text = "1 + order.total / 0"
    explained = feel.explain(text, {"order": {}})
    cause = explained.nulls[0]
    assert explained.value is None
    assert (cause.reason, text[slice(*cause.span)]) == ("`order.total` is missing", "order.total")
    assert "^^^^^^^^^^^" in str(explained)


def test_undecided_has_a_span_and_survives_pickling():
    text = "1 < args.tier.level"
    with pytest.raises(feel.Unknown) as raised:
        feel.parse(text).compile(strict=True)({"args": {}})
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.reason, text[slice(*copy.span)]) == (raised.value.reason, "args.tier")


def test_the_scope_is_only_subscripted_and_only_for_what_is_needed():
    asked = []

    class Scope:
        def __getitem__(self, name):
            asked.append(name)
            return {"rows": [{"n": 1}, {"n": 2}], "low": 1}[name]

    run = feel.parse("count(rows[n > low]) = 1 or other", names=["rows", "low", "other"]).compile()
    assert run(Scope()) is True
    assert asked == ["rows", "low"]


def test_the_clock_comes_from_the_scope():
    moment = dt.datetime(2024, 5, 14, 23, tzinfo=dt.timezone(dt.timedelta(hours=-5)))
    run = feel.parse("string(now()) + string(today())").compile(strict=True)
    assert run({feel.NOW: moment}) == "2024-05-14T23:00:00-05:002024-05-14"


def test_a_path_can_be_read_leniently():
    assert feel.parse("a.b").compile(strict=True, lenient=True)({"a": {}}) is None
    with pytest.raises(feel.Unknown):
        feel.parse("a.b + 1").compile(strict=True, lenient=True)({"a": {}})


def test_trees_ignore_layout_but_not_meaning():
    one, other = feel.parse("a>1 and(b='x')").tree, feel.parse('a > 1 /* c */ and b = "x"').tree
    assert (one, hash(one), repr(one)) == (other, hash(other), repr(other))
    assert feel.parse("${a > 1 && b == 'x'}").tree == one
    assert len({feel.parse(text).tree for text in ("[1]", "[true]", '["1"]', "[a]")}) == 4


def test_juel_counts_items_from_zero():
    run = feel.parse("a[0]['b c'].d", language="juel").compile()
    assert run({"a": [{"b c": {"d": 5}}]}) == 5


def test_a_method_call_in_a_cell_is_refused_by_name():
    for language in ("feel", "juel"):
        with pytest.raises(ExpressionError, match=r"method call `\.startsWith\(\)`"):
            feel.parse_tests(".startsWith('a')", language=language)


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("sales.quote.discount <= Cap", "sales.quote.discount Cap"),
        ("count(results[output.id = args.id][1].output.legs)", "results args.id"),
        ("results[input.a = 1]", "results input.a"),
        ("for x in xs, y in x.ys return [y.z, partial, w]", "xs w"),
        ("{a: a.b, c: a.d, f: function(p) f(p.q) + g}", "a.b g"),
        ("x in (? > y)", "x y"),
        ("sort(xs, before)", "xs"),
        ("today() > date", "now() date"),
    ],
)
def test_reads(text, paths):
    reads = feel.parse(text, names=["args", "input"]).reads
    assert reads == {tuple(path.split(".")) for path in paths.split()}


def test_conjuncts_keep_their_text_and_place():
    whole = feel.parse('(a = "x" and (b or c)) and d.e > 1')
    parts = whole.conjuncts()
    assert [part.text for part in parts] == ['a = "x"', "b or c", "d.e > 1"]
    assert all(whole.text.startswith(part.text, part.offset) for part in parts)
    assert whole.strings == ("x",)
    with pytest.raises(feel.Unknown, match=r"`d\.e` was never"):
        parts[2].compile(strict=True)({"d": {}})


@pytest.mark.parametrize(
    ("text", "message", "underlined", "help"),
    [
        ("arg.id != null", "unknown name `arg`", "arg", "`args`"),
        ("results[output.id = arg.id]", "unknown name `arg`", "arg", "`args`"),
        ("results[step = 1][outptu = 1]", "unknown name `outptu`", "outptu", "`output`"),
        ("some r in results satisfies r.stpe = 1", "unknown field `stpe`", "stpe", "`step`"),
        ("args.rows[cuont(x) > 1]", "unknown function `cuont`", "cuont", "`count`"),
        ("args.cabin = economy", "unknown name `economy`", "economy", "`args`, `results`"),
        ("count(args.a, 1)", "`count` takes (list)", "count(args.a, 1)", "arguments"),
    ],
)
def test_certainly_wrong_names_are_reported(text, message, underlined, help):
    with pytest.raises(ExpressionError) as raised:
        feel.parse(text).check_names(["args", "results"], item_fields=ITEM_FIELDS)
    error = raised.value
    assert message in error.message
    assert text[slice(*error.place.span)] == underlined
    assert help in error.help


def test_names_that_may_be_fields_are_let_through():
    text = "args.rows[price > 1] = results[count(output.legs[to = step]) > 0].output"
    assert feel.parse(text).check_names(["args", "results"], item_fields=ITEM_FIELDS) is None


@pytest.mark.parametrize(
    ("cell", "constants", "presence"),
    [
        ('"a", -1', ("a", -1), False),
        (
            "[1..2), < 5",
            (feel.Range(1, 2, True, False), feel.Range(None, 5, False, False, "<")),
            False,
        ),
        ('date("2024-05-14")', (feel.Date(2024, 5, 14),), False),
        ("not(null)", (None,), True),
        ("? != null", None, True),
        ("< limit", None, False),
        ("1 / 0", None, False),
        ("now()", None, False),
    ],
)
def test_cells_expose_their_constants(cell, constants, presence):
    tests = feel.parse_tests(cell)
    assert (tests.constants, tests.is_presence) == (constants, presence)


def test_python_logic_sees_the_names_bound_around_it():
    def build(strict):
        return lambda scope: scope["n"] + scope["step"] + scope["base"] > 12

    native = tree.Native(build, (("n",), ("step",), ("base",)))
    rows = feel.parse("[{n: 1}, {n: 2}]").node
    boxed = tree.Context((("step", tree.Literal(1)),), tree.Filter(rows, native, boxed=True))
    assert feel.compile_tree(boxed)({"base": 10}) == [{"n": 2}]
    assert ("step",) not in feel.reads_of(boxed)


def test_boxed_conditions_must_be_booleans():
    text, items = tree.Literal("x"), feel.parse("[1]").node
    for node in (
        tree.If(text, items, items, boxed=True),
        tree.Filter(items, text, boxed=True),
        tree.Quantified("some", (tree.Iteration("i", items),), text, boxed=True),
    ):
        assert feel.compile_tree(node)({}) is None


def test_item_definitions_may_be_recursive_and_constrained():
    small = types.Defined("Small", lambda: types.NUMBER, lambda value: value < 10)
    chain = types.Defined("A Chain", lambda: types.ContextOf((("n", small), ("next", chain))))
    bad = {"n": 1, "next": {"n": 50, "next": None}}
    assert feel.conforms({"n": 1, "next": {"n": 2, "next": None}}, chain)
    assert feel.parse("x instance of A Chain", types={"A Chain": chain}).compile()({"x": bad})
    assert feel.coerce(5, feel.parse_type("list<Small>", {"Small": small})) == [5]
    with pytest.raises(feel.Failed, match="in `next`, in `n`, 50 is not among"):
        feel.coerce(bad, chain, strict=True)


def test_functions_written_in_python_convert_their_arguments():
    double = feel.Function((feel.Parameter("n", types.NUMBER),), lambda n: n * 2)
    assert feel.call(double, {"n": [4]}) == 8
    assert feel.call(double, ["x"]) is None
    assert feel.call(feel.builtin("sum"), [[1, 2]]) == 3


def test_model_text_never_becomes_python_source():
    text = '{"evil key": `evil name`.evil_field + "evil\\")#", evil: function(evil_p) evil_p}'
    run = feel.parse(text).compile()
    codes = [value.__code__ for value in run.__globals__.values() if hasattr(value, "__code__")]
    written = [(c.co_consts, c.co_names, c.co_varnames) for c in codes if c.co_filename == "<feel>"]
    assert written
    assert "evil" not in repr(written)


def test_importing_feel_loads_no_library():
    code = "import sys, lab.feel; print({'regex', 'polars', 'lxml', 'zoneinfo'} & {*sys.modules})"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "set()"
