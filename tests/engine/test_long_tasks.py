"""A filter on a long `results` looks items up. It must find what a scan finds."""

import random

import pytest

from lab import feel
from lab.engine.view import TaskView
from lab.memory import jsontext

NAMES = ("input", "args", "results")
CONDITIONS = [
    'results[step = "a"]',
    'results[step = "never"]',
    "results[output.id = args.id]",
    "results[output.id = 2.0]",
    'results[output.id = "2"][-1]',
    'results[step = "a" and output.id = args.id][1]',
    'results[step = "b" and input.id = args.id and 1 / output.n > 0]',
    "results[output.id = args.id and args.absent = 1]",
    "results[output.id = args.absent]",
    "results[output.id = input.id]",
    "results[input.id = 1]",
    "results[output = 1]",
    "results[output.id = null]",
    "results[args.id = 1]",
    'some r in results satisfies r.step = "b" and r.output.id = args.id and r.output.n = 0',
    "some r in results satisfies r.output.id = input.id",
    "some r in results satisfies r.output.id = r.input.id",
    "some r in results satisfies r.output.id = 77",
    "for args in [{id: 1}] return count(results[output.id = args.id])",
    '[count(results[step = "a"]), count(results[step = "b"]), count(results)]',
    "results[output.n > 6]",
    "results[output.id > 3][-1]",
    'results[step in ("a", "b") and input.id != args.id]',
    'results[step = "a" and output.n < input.n]',
    "results[item.output.n > count(results) / 30]",
    "results[output = null or 1 / output.n > 0.2]",
    "for n in [2, 7] return count(results[output.n > n])",
    "some r in results satisfies r.output.n > 8",
    "some r in results satisfies r.output.n > 7 and r.output.id > args.id + 3",
    "some r in results, n in [8, 9] satisfies r.output.n > n",
    'every r in results satisfies r.step != "a" or r.output = null or r.output.n < 9',
    "every r in results satisfies r.input = null or r.input.id <= args.n + 4",
]


def outcome(evaluate, scope):
    try:
        return feel.show(evaluate(scope))
    except feel.Undecided as undecided:
        return f"undecided: {undecided.reason}"


@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize("oddity", [0, 0.02, 0.7])
def test_a_lookup_finds_what_a_scan_finds(condition, oddity):
    rng = random.Random(f"{condition} {oddity}")
    evaluate = feel.parse(condition, names=NAMES).compile(strict=True)

    def payload():
        plain = [{"id": rng.randrange(5), "n": rng.randrange(9)}] * 6 + [{}, None, "text"]
        odd = [{"id": "2"}, {"id": True}, {"id": None}, {"id": [1]}, [{"id": 1}], 1]
        return jsontext.encode(rng.choice(odd if rng.random() < oddity else plain))

    view = TaskView({}, '{"id": 1}')
    for count in range(200):
        step = rng.choice("abc")
        view.ask(args := None if rng.random() < oddity / 2 else payload())
        if count % 9 == 0:
            scanned = {"input": view["input"], "results": view["results"][:]}
            if args is not None:
                scanned["args"] = view["args"]
            assert outcome(evaluate, view) == outcome(evaluate, scanned)
        view.settle_request(step)
        view.finish(step, None if rng.random() < oddity / 2 else payload())


def test_a_name_that_appears_later_is_seen_by_the_items_that_lack_it():
    evaluate = feel.parse("count(results[output.x.n > 0])", names=NAMES).compile(strict=True)
    view = TaskView({}, None)
    for _ in range(100):
        view.finish("a", None)
    assert evaluate(view) == 0
    view.change("ledger", "output.x", '{"n": 1}')
    assert evaluate(view) == evaluate({"results": view["results"][:], "output": view["output"]})


@pytest.mark.parametrize(
    "condition", ["count(results[output.n > 8]) = 0", "every r in results satisfies r.output.n < 9"]
)
def test_an_item_that_settles_a_loop_by_itself_is_judged_once(condition):
    looks = []

    class Output(dict):
        def __getitem__(self, name):
            looks.append(name)
            return 1

    evaluate, view = feel.parse(condition, names=NAMES).compile(strict=True), TaskView({}, None)
    view.read = lambda text: Output(n=1)
    for count in range(1, 301):
        view.finish("a", "{}")
        assert count < 100 or evaluate(view) is True
    assert len(looks) == 300
