"""Seeded properties over generated expressions."""

import datetime as dt
import os
import random
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab import feel
from lab.errors import ExpressionError
from lab.feel.builtins import BUILTINS

ROUNDS = int(os.environ.get("FEEL_ROUNDS", "1500"))

# A typed grammar. `<k>` stands for any form of kind k; the first two forms of each are leaves.
FORMS = {
    "n": [
        *("a.n", "b.n", "2", "0", "0.5", "a.inner.n", "a.nothing", "(<n> + <n>)", "(<n> / <n>)"),
        *("count(<l>)", "sum(<l>.n)", "<l>[1].n", "<l>[-1].n", "(if <c> then <n> else <n>)"),
        *("string length(<s>)", "{k: <n>, r: k * 2}.r", "(function(p) p - <n>)(<n>)"),
        *(
            "max(for r in <l> return r.n + <n>)",
            'get value(b, "n")',
            "count(distinct values([<s>, <s>]))",
        ),
    ],
    "s": [
        *("a.s", "b.s", '"x"', "<l>[-1].s", "(<s> + <s>)", "upper case(<s>)", "string(<n>)"),
        "(if <c> then <s> else <s>)",
    ],
    "c": [
        *("a.c", "b.c", "true", "<n> > <n>", "<n> = <n>", "<s> = <s>", "<s> != <s>", "<s> < <s>"),
        *("(<c> and <c>)", "(<c> or <c> or <c>)", "not(<c>)", "<n> between <n> and <n>"),
        *(
            '<s> in ("x", "y")',
            "<n> in (< <n>, [1..<n>])",
            "<s> in <l>.s",
            "list contains(<l>.s, <s>)",
        ),
        *(
            "(some r in <l> satisfies r.n > <n> or <c>)",
            "(every r in <l> satisfies r.s != <s> and <c>)",
        ),
    ],
    "l": ["rows", "a.rows", "<l>[n >= <n>]", "<l>[item.s = <s> and <c>]", "<l>[not(<c>) or n = 1]"],
}
ODD_VALUES = [
    *("null", "true", "0", "-1", "2.5", "1e6144", "1e-6170", "-1e33", '""', '"a"', '"(["', '"$9"'),
    *("[]", "[1, 2]", "[null]", '["a", 1]', "[[1]]", "{}", "{key: 1, value: 2}", "[1..2]", "(< 1)"),
    *(
        "(!= 1)",
        "(null..1]",
        "(> [1])",
        '@"2024-02-29"',
        '@"-999999999-01-01"',
        '@"10:00:00@Asia/Tokyo"',
    ),
    *('@"999999999-12-31T23:59:59@Europe/Paris"', '@"0001-01-01T00:00:00@Asia/Tokyo"', '@"-P1Y"'),
    *('@"P9999999999999D"', '@"PT1S"', "(function(a, b) a)", "hidden", "[hidden]", "huge", "tiny"),
]
ODD_SCOPE = {"hidden": feel.Opaque("p"), "huge": Decimal("1e999999"), "tiny": Decimal("1e-999999")}
OPERATIONS = [
    *(f"# {operator} #" for operator in ("+", "-", "*", "/", "**", "=", "<", "in", "and")),
    *("-#", "#[#]", "#.year", "#.time offset", "#.start", "[#..#]", "# between # and #", "#(#)"),
    *("for i in # return i", "some i in #..# satisfies #", "# instance of list<number>", "{a: #}"),
]
SCRAPS = [
    *(
        "(",
        ")",
        "[",
        "]",
        "{",
        "}",
        ",",
        ":",
        ".",
        "..",
        "?",
        "-",
        "@",
        "`",
        '"',
        "'",
        "\\",
        "/*",
        "//",
    ),
    *("if", "then", "else", "for", "some", "in", "return", "satisfies", "function", "instance of"),
    *(
        "not",
        "and",
        "between",
        "external",
        "list<",
        ">",
        "<",
        "==",
        "${",
        "!",
        "empty",
        "折扣",
        "\n",
        "1",
    ),
]


def expression(rng, kind="c", depth=4):
    form = rng.choice(FORMS[kind] if depth else FORMS[kind][:2])
    for slot in FORMS:
        form = form.replace(f"<{slot}>", f"§{slot}")
    first, *rest = form.split("§")
    return first + "".join(expression(rng, part[0], depth - 1) + part[1:] for part in rest)


def recording(rng):
    def row():
        return {"n": rng.choice([0, 1, 3, Decimal("0.5"), None]), "s": rng.choice(["x", "y", None])}

    def rows():
        return [row() for _ in range(rng.randrange(4))]

    def record():
        flag = rng.choice([True, False, None])
        return {**row(), "c": flag, "nothing": None, "inner": row(), "rows": rows()}

    return {"a": record(), "b": record(), "rows": rows()}


def forgetting(rng, context):
    """The context with some of its keys, at any depth outside lists, never recorded."""
    return {
        key: forgetting(rng, value) if isinstance(value, dict) else value
        for key, value in context.items()
        if rng.random() > 0.15
    }


def hiding(rng, value):
    """The value with some strings replaced by pseudonyms or masks."""
    if isinstance(value, dict):
        return {key: hiding(rng, item) for key, item in value.items()}
    if isinstance(value, list):
        return [hiding(rng, item) for item in value]
    if isinstance(value, str):
        return rng.choice([value, feel.Opaque(value), feel.Opaque(value), feel.Opaque(None)])
    return value


def outcome(run, scope):
    try:
        return feel.show(run(scope))
    except feel.Undecided:
        return None


@pytest.mark.parametrize("damage", [lambda rng, scope: scope, forgetting, hiding])
def test_a_strict_answer_is_what_standard_mode_gives_on_the_whole_truth(damage):
    rng, answers = random.Random(1), []
    for _ in range(ROUNDS // 3):
        parsed = feel.parse(expression(rng, rng.choice("ccn")), names=["a", "b", "rows"])
        strict, standard = parsed.compile(strict=True), parsed.compile()
        for _ in range(6):
            truth = recording(rng)
            seen = damage(rng, truth)
            answers.append(outcome(strict, seen))
            assert answers[-1] in (None, outcome(standard, truth)), (parsed.text, seen, truth)
    assert 0.3 < 1 - answers.count(None) / len(answers) < 1


def test_the_order_of_operands_never_changes_a_strict_answer():
    rng = random.Random(2)
    for _ in range(ROUNDS // 6):
        operands = [expression(rng, depth=2), "item.n > 0", rng.choice(["missing = 1", 's = "x"'])]
        word, frame = rng.choice([" and ", " or "]), rng.choice(["rows[#]", "rows[not(#)]"])
        texts = [frame.replace("#", word.join(order)) for order in (operands, operands[::-1])]
        one, other = (feel.parse(text, names=["a", "b", "rows"]).compile(True) for text in texts)
        for _ in range(4):
            scope = forgetting(rng, recording(rng))
            scope["rows"] = [forgetting(rng, row) for row in scope.get("rows", [])]
            assert outcome(one, scope) == outcome(other, scope), (texts, scope)


def test_what_an_expression_reads_is_all_it_needs():
    def only(context, paths):
        if () in paths or not isinstance(context, dict):
            return context
        heads = {path[0] for path in paths}
        return {k: only(context[k], {p[1:] for p in paths if p[0] == k}) for k in heads}

    rng = random.Random(3)
    for _ in range(ROUNDS // 5):
        parsed, scope = feel.parse(expression(rng), names=["a", "b", "rows"]), recording(rng)
        run = parsed.compile(strict=True)
        assert outcome(run, only(scope, parsed.reads)) == outcome(run, scope), parsed.text


def test_any_operation_on_any_values_gives_a_value_whether_folded_or_not():
    rng = random.Random(4)
    makers = {text: feel.parse(text).compile() for text in ODD_VALUES}
    calls = [
        f"{name}({', '.join('#' * rng.randint(len(form.slots) - 1, len(form.slots)))})"
        for name, builtin in BUILTINS.items()
        for form in builtin.signatures
        if not form.clock
    ]
    for _ in range(ROUNDS * 2):
        form = rng.choice(rng.choice([calls, OPERATIONS])).replace("{a: #}", "{{a: #}}")
        texts = rng.choices(ODD_VALUES, k=form.count("#"))
        scope = ODD_SCOPE | {f"v{at}": makers[text](ODD_SCOPE) for at, text in enumerate(texts)}
        written = feel.parse(form.replace("#", "({})").format(*texts), names=scope)
        named = feel.parse(form.replace("#", "{}").format(*[*scope][len(ODD_SCOPE) :]), names=scope)
        expected = outcome(written.compile(), scope)
        assert outcome(named.compile(), scope) == expected, written.text
        assert outcome(named.compile(strict=True), scope) in (None, expected), written.text


def test_mangled_text_gives_a_value_or_our_error():
    rng, refused = random.Random(5), 0
    for _ in range(ROUNDS * 2):
        text = expression(rng, depth=rng.randrange(3))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text) + 1)
            scrap = rng.choice(["{}", " {} "]).format(rng.choice(SCRAPS))
            text = text[:at] + scrap + text[at + rng.randrange(4) :]
        refused += not survives(text, rng.choice(["feel", "feel", "juel"]), recording(rng))
    assert 0 < refused < ROUNDS * 2


@given(st.text(max_size=30), st.sampled_from(["feel", "juel"]))
def test_arbitrary_text_gives_a_value_or_our_error(text, language):
    survives(text, language, {})
    assert feel.evaluate("matches(x, x) = true or true", {"x": text}) is True


def survives(text, language, scope):
    """Whether the text parses, as an expression or as tests. Nothing else may go wrong."""
    parsed = 0
    for parse, subject in ((feel.parse, ()), (feel.parse_tests, (1,))):
        try:
            result = parse(text, language=language)
            for strict in (False, True):
                run = result.compile(strict)
                outcome(lambda scope: run(*subject, scope), scope)  # noqa: B023
            parsed += 1
            result.check_names(scope)
        except ExpressionError as error:
            assert error.help
            assert 0 <= error.place.span[0] <= error.place.span[1] <= len(text)
    return parsed


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**30), 10**30)
    | st.floats()
    | st.text(max_size=5)
    | st.dates()
    | st.datetimes(timezones=st.just(dt.UTC) | st.none())
    | st.timedeltas(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=6,
).map(feel.to_feel)


@given(VALUES, VALUES)
def test_shown_values_read_back_and_keys_follow_equality(one, other):
    again = feel.parse(feel.show(one)).compile()({})
    assert feel.equal(again, one)
    assert feel.key(again) == feel.key(one)
    assert (feel.key(one) == feel.key(other)) == feel.equal(one, other)


@given(st.datetimes(), st.datetimes())
def test_the_calendar_agrees_with_pythons(start, end):
    variables = {"a": start, "b": end}
    expected = [end - start, end, start.isoweekday(), start.isocalendar().week, start < end]
    assert (
        feel.evaluate("[b - a, a + (b - a), a.weekday, week of year(a), a < b]", variables)
        == expected
    )


def test_every_letter_that_python_allows_in_a_name_reads_back():
    letters = "".join(c for c in map(chr, range(0x10000)) if f"a{c}".isidentifier())
    for start in range(0, len(letters), 500):
        value = {"n" + letters[start : start + 500]: 1}
        assert feel.evaluate(feel.show(value)) == value
