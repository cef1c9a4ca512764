"""Compiled FEEL beside the same guard written in plain Python, and how soon each limit is met.

Run as `python -m tests.benchmarks.feel`. Every input is synthetic.
"""

import sys
import time
from decimal import Decimal

from lab import feel
from lab.errors import ExpressionError

ITEMS = 200
MAX_RATIO = 5
MAX_COMPILE_MICROS = 300
MAX_REFUSAL_SECONDS = 5

SCOPE = {
    "sales": {"quote": {"discount": Decimal("0.15")}},
    "Cap": Decimal("0.2"),
    "args": {"id": "R0", "cabin": "economy", "passengers": [1, 2, 3]},
    "items": [{"price": n % 50} for n in range(ITEMS)],
    "results": [
        {"step": "look", "output": {"id": f"R{n}", "cabin": "economy"} if n % 4 < 3 else "done"}
        for n in range(ITEMS)
    ],
}


def latest_cabin(scope):
    wanted = scope["args"]["id"]
    for result in reversed(scope["results"]):
        if isinstance(output := result.get("output"), dict) and output.get("id") == wanted:
            return output["cabin"] != "basic"
    return True


# The guard, the same in Python with no checks of type or presence, and how many items it visits.
GUARDS = [
    ("sales.quote.discount <= Cap", lambda s: s["sales"]["quote"]["discount"] <= s["Cap"], 1),
    (
        'count(args.passengers) <= 5 and args.cabin in ("economy", "business")',
        lambda s: (
            len(s["args"]["passengers"]) <= 5 and s["args"]["cabin"] in ("economy", "business")
        ),
        1,
    ),
    ("items[price > 40]", lambda s: [item for item in s["items"] if item["price"] > 40], ITEMS),
    (
        "every i in items satisfies i.price < 50",
        lambda s: all(item["price"] < 50 for item in s["items"]),
        ITEMS,
    ),
    ('results[output.id = args.id][-1].output.cabin != "basic"', latest_cabin, ITEMS),
]

RUNAWAYS = {
    "deep nesting": "(" * 40_000 + "1" + ")" * 40_000,
    "unclosed quotes": '"' + '\\"' * 400_000,
    "endless recursion": "{f: function(n) f(n + 1), r: f(0)}.r",
    "branching recursion": "{f: function(n) if n < 2 then n else f(n-1) + f(n-2), r: f(99)}.r",
    "huge range": "for i in 1..10 ** 12 return i",
    "nested loops": "some a in 1..99999, b in 1..99999 satisfies a + b < 0",
    "loops of errors": 'some a in 1..99999, b in 1..99999 satisfies a + "x" < b',
    "huge power": "9 ** (9 ** 99)",
    "many powers": "for i in 1..900000 return 1.5 ** (1 / i)",
    "doubling string": 'for i in 1..99 return if i = 1 then "ab" else partial[-1] + partial[-1]',
    "doubling list": "flatten(for i in 1..99 return [partial[-1], partial[-1]])",
    "doubling result": "for i in 1..99 return [partial[-1], partial[-1]]",
    "doubling text": "string(for i in 1..99 return [partial[-1], partial[-1]])",
    "doubling equality": "{a: for i in 1..99 return [partial[-1], partial[-1]], b: a = a}.b",
    "backtracking pattern": f'matches("{"a" * 60}!", "^(a|aa|a?a)+$")',
    "repeated pattern": 'matches("a", "((a{999}){999}){999}")',
}


def seconds(run, *arguments, repeats):
    """The least CPU time of one call, over several rounds."""
    rounds = []
    for _ in range(7):
        started = time.process_time()
        for _ in range(repeats):
            run(*arguments)
        rounds.append((time.process_time() - started) / repeats)
    return min(rounds)


def guards():
    print(f"{'µs a call, or an item':72} {'strict':>7} {'Python':>7} {'ratio':>6}")
    for text, plain, items in GUARDS:
        compiled = feel.parse(text, names=SCOPE).compile(strict=True)
        assert compiled(SCOPE) == plain(SCOPE)
        ours, theirs = (
            seconds(run, SCOPE, repeats=100_000 // items) / items for run in (compiled, plain)
        )
        print(f"{text:72} {ours * 1e6:7.3f} {theirs * 1e6:7.3f} {ours / theirs:6.1f}")
        yield ours / theirs <= MAX_RATIO


def cells():
    texts = [
        form.format(n, n + 9) for n in range(500) for form in ("[{}..{})", '"a{}","b{}"', "> {}")
    ]
    each = seconds(lambda: [feel.parse_tests(text).compile() for text in texts], repeats=1)
    micros = each / len(texts) * 1e6
    print(f"\nparsing and compiling a table cell: {micros:.0f} µs\n")
    yield micros <= MAX_COMPILE_MICROS


def runaways():
    for name, text in RUNAWAYS.items():
        started = time.process_time()
        try:
            explained = feel.explain(text)
            refused, reason = explained.value is None, explained.nulls[-1].reason
        except ExpressionError as error:
            refused, reason = True, error.message
        spent = time.process_time() - started
        print(f"{name:22} {spent:5.2f} s  {reason[:80]}")
        yield refused and spent <= MAX_REFUSAL_SECONDS


if __name__ == "__main__":
    met = [*guards(), *cells(), *runaways()]
    sys.exit(0 if all(met) else 1)
