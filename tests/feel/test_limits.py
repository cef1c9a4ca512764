import pytest

from lab import feel
from lab.errors import ExpressionError
from lab.feel import limits

DOUBLING = "(for i in 1..99 return [partial[-1], partial[-1]])"

NESTS = {
    "parentheses": ("(", "x", ")", 1),
    "lists": ("[", "x", "][1]", 1),
    "contexts": ("{a: ", "x", "}.a", 1),
    "calls": ("abs(", "x", ")", 1),
    "negations": ("- ", "x", "", 1),
    "branches": ("if x = 0 then 0 else ", "x", "", 1),
    "logic": ("x = 1 and (x = 0 or ", "true", ")", True),
    "tests": ("true in (false, ", "x = 1", ")", True),
    "filters": ("[x][1 = ", "x", "][1]", 1),
    "quantifiers": ("some y in [x] satisfies ", "y = 1", "", True),
    "loops": ("sum(for y in [x] return ", "y", ")", 1),
    "functions": ("(function() ", "x", ")()", 1),
}


@pytest.fixture
def few_steps(monkeypatch):
    monkeypatch.setattr(limits, "MAX_STEPS", 200_000)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("shape", NESTS)
def test_deep_nesting_works_below_the_limit_and_is_refused_above(shape, strict):
    opening, core, closing, value = NESTS[shape]
    deep = feel.parse(opening * 48 + core + closing * 48, names=["x"])
    assert deep.compile(strict)({"x": 1}) is value
    assert deep.reads == {("x",)}
    with pytest.raises(ExpressionError, match="limit of 200 levels"):
        feel.parse(opening * 2_000 + core + closing * 2_000)


@pytest.mark.parametrize(
    "text",
    [
        "a" + ".b" * 5_000,
        "a" + "[1]" * 5_000,
        "a" + " = a" * 5_000,
        "${" + "!" * 5_000 + "a}",
        "${" + "(" * 5_000,
        "a instance of " + "list<" * 5_000,
        "for " + ", ".join(["a in b"] * 5_000) + " return 1",
        '"' + "a" * 1_000_000 + '"',
        "a+" * 60_000 + "a",
    ],
    ids=lambda text: text[:12],
)
def test_other_oversized_texts_are_refused(text):
    with pytest.raises(ExpressionError, match="limit"):
        feel.parse(text)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (" and ".join(f"x < {n + 2}" for n in range(500)), True),
        (" + ".join(["x"] * 500), 500),
        ("x in [" + ", ".join(map(str, range(5_000))) + "]", True),
        ("".join(f"if x = {n} then {n} else " for n in range(150, 0, -1)) + "0", 1),
        ("some " + ", ".join(f"a{n} in [x]" for n in range(40)) + " satisfies a0 = a39", True),
        ("count(for " + ", ".join(f"a{n} in [x]" for n in range(40)) + " return a0)", 1),
        ("{f: function(n) if n = 0 then 0 else x + f(n - 1), r: f(450)}.r", 450),
        ("sum(for i in 1..100000 return x)", 100_000),
        ("(for i in 1..20000 return if i = 1 then x else partial[-1] + 1)[-1]", 20_000),
    ],
    ids=lambda part: str(part)[:12],
)
def test_large_real_uses_fit(text, value):
    assert feel.parse(text).compile(strict=True)({"x": 1}) == value


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("{f: function(n) f(n + 1), r: f(0)}.r", "limit of 500"),
        ("{f: function(n) sort([1, 2], function(a, b) f(n)), r: f(0)}.r", "limit of 500"),
        ("{f: function(n) if n < 2 then n else f(n - 1) + f(n - 2), r: f(99)}.r", "steps"),
        ("for i in 1..10 ** 12 return i", "1,000,000 items"),
        ('for d in @"0001-01-01"..@"999999-01-01" return d', "1,000,000 items"),
        ("some a in 1..999, b in 1..999 satisfies a + b < 0", "steps"),
        ("{l: for i in 1..999 return i, r: l[list contains(l, -item)]}.r", "steps"),
        ("9 ** (9 ** 99)", "largest number"),
        ("exp(1e30)", "largest number"),
        ('for i in 1..99 return if i = 1 then "ab" else partial[-1] + partial[-1]', "limit"),
        (
            'for i in 1..99 return if i = 1 then "a" else replace(partial[-1], ".+", "$0$0")',
            "limit",
        ),
        (
            "for i in 1..99 return if i = 1 then [1] else concatenate(partial[-1], partial[-1])",
            "limit",
        ),
        *[(f"{use}({DOUBLING})", "steps") for use in ("flatten", "string", "distinct values")],
        (f"{DOUBLING} = {DOUBLING}", "steps"),
        (f"{DOUBLING}.a", "steps"),
        (DOUBLING, "steps"),
        (f'matches("a", "{"(" * 25}a{"){1,2}" * 25}")', "100,000 parts"),
        ("l[" * 40 + "+".join("a" * 2_000) + "]" * 40, "compiled lines"),
        ("(for i in 1..999 return [partial[-1]])[-1]", "200 levels"),
        ('matches("a", "((a{999}){999}){999}")', "100,000 parts"),
        (f'matches("a", "{"(" * 25}a{")+" * 25}")', "100,000 parts"),
        (f'matches("a", "{"(" * 50}a{")" * 50}")', "nest"),
    ],
    ids=lambda part: part[:24],
)
@pytest.mark.usefixtures("few_steps")
def test_runaways_meet_a_limit(text, reason):
    explained = feel.explain(text)
    assert explained.value is None
    assert reason in explained.nulls[-1].reason
    with pytest.raises(feel.Failed, match=reason):
        feel.parse(text).compile(strict=True)({})
    assert feel.evaluate("sum(for i in 1..3 return i)") == 6


def test_a_backtracking_pattern_times_out(monkeypatch):
    monkeypatch.setattr(limits, "PATTERN_SECONDS", 0.05)
    explained = feel.explain('matches(x, "^(a|aa|a?a)+$")', {"x": "a" * 60 + "!"})
    assert "exceeds the limit of 0.05 second" in explained.nulls[0].reason
