"""Every command and public call but replay, at its usual size and at ten times that.

    python -m tests.benchmarks.growth [--scale N] [WORD...]

Words choose the cases whose names hold one. `--scale` starts from N times the usual size, where a
call's fixed cost is too small to hide anything.

Calls are timed in one warm process by CPU time, so that start-up hides no growth. A case misses if
ten times the input costs more than fifteen times as much. All inputs are synthetic.
"""

import argparse
import contextlib
import functools
import gc
import json
import os
import shutil
import sys
import tempfile
import time

import lab
from lab.cmmn.scenario import run_scenarios
from lab.host import ScriptedDesk, Submit
from lab.tracking.lessons import TrackedLessons
from tests.activity.large import chained_steps, free_steps, reworked_flow
from tests.benchmarks import growth_inputs as made
from tests.benchmarks.growth_inputs import CAPPED, SHOP, file, fresh, long_task, orders
from tests.dmn.test_commands import case as dmn_case
from tests.host import kit as host_kit
from tests.workbench.shop import shop

TOLERANCE = 15
ROUNDS = 3
CASES = {}


def case(name, size):
    """Registers a function that prepares an input of a size, and gives the call to time."""
    return lambda prepare: CASES.setdefault(name, (size, prepare))


def importing(name, size, write):
    @case(f"import {name}", size)
    def _(size):
        path = write(size)
        return lambda: lab.import_traces(name.partition(":")[0], path, into=fresh())


importing("jsonl: tasks", 300, made.entries)
importing("csv: cases", 1000, made.csv_log)
importing("xes: cases", 1000, made.xes_log)
importing("otel: traces", 100, lambda n: made.spans(n, 5))
importing("otel: calls of one trace", 300, lambda n: made.spans(1, n))
importing("openai: calls of one chat", 300, lambda n: file(".jsonl", made.chat(0, n)))
importing(
    "openai: chats", 200, lambda n: file(".jsonl", "\n".join(made.chat(i, 5) for i in range(n)))
)


def on_orders(name, call):
    case(f"{name}: tasks", 300)(lambda n: (path := orders(n)) and (lambda: call(path)))


def on_a_copy(name, call):
    """For calls that change the dataset."""

    @case(f"{name}: tasks", 300)
    def _(size):
        copies = [shutil.copytree(orders(size), fresh()) for _ in range(ROUNDS)]
        return lambda: call(copies.pop(), [f"t{n}" for n in range(0, size, 2)])


def label_from_a_file(path, tasks):
    lab.label(path, file(".csv", "task,label\n" + "".join(f"{t},failure\n" for t in tasks)))


on_a_copy("label from a file", label_from_a_file)
on_a_copy("label by a rule", lambda path, _: lab.label(path, failure="sales.order.discount > 9"))
on_a_copy("purge", lambda path, tasks: lab.Dataset.open(path).purge(tasks))
on_orders("export", lambda path: lab.Dataset.open(path).export(fresh(".jsonl")))
on_orders("info", lambda path: lab.Dataset.open(path).info())
on_orders("select by a rule", lambda path: lab.select(path, "sales.order.discount > 9").info())
on_orders("scaffold", lab.scaffold)
on_orders("audit", lab.audit)
on_orders("compare", lambda path: lab.compare(path, SHOP, CAPPED, track=False))
on_orders("compare by a field", lambda path: lab.compare(path, by="source", track=False))
on_orders("view of a dataset", lambda path: html(lab.Dataset.open(path)))


def html(thing):
    return lab.report.show(thing)._repr_html_()


def on_a_replay(name, call):
    @case(f"{name}: tasks", 300)
    def _(size):
        result = lab.replay(orders(size), SHOP, CAPPED)
        return lambda: call(result)


on_a_replay("view of a replay", html)
on_a_replay("save a replay", lambda result: result.save(fresh()))
on_a_replay("explain", lambda result: str(result.explain("t25")))
on_a_replay("slices by task", lambda result: html(lab.slices(result, "task")))
on_a_replay("slices", lambda result: html(lab.slices(result, "input.data.region")))


def sweep(tasks, values):
    def capped(limit):
        return SHOP.require("draft", f"args.discount <= {limit}")

    path = orders(tasks)
    return lambda: html(lab.sweep(path, SHOP, capped, range(values)))


case("sweep: tasks", 300)(lambda n: sweep(n, 5))
case("sweep: values", 5)(lambda n: sweep(300, n))


@case("select by name: tasks", 300)
def _(size):
    path = orders(size)
    return lambda: lab.select(path, task=[f"t{n}" for n in range(size)]).info()


@case("compare: versions", 2)
def _(size):
    versions = {f"v{n}": SHOP.require("draft", f"args.discount <= {n}") for n in range(size)}
    path = orders(300)
    return lambda: lab.compare(path, versions, track=False)


@case("explain and view: steps of one task", 200)
def _(size):
    baseline, candidate, path = long_task(size)
    result = lab.replay(path, baseline, candidate)
    return lambda: (str(told := result.explain("long")), html(told))


@case("record: steps of one task", 200)
def _(size):
    record = free_steps(20)[1]
    return lambda: record(size // 20).save(fresh())


@case("run: turns of one task", 30)
def _(size):
    activity = host_kit.orders(f"[harness]\nmax_turns = {2 * size}\n")

    def run():
        turns = [*(host_kit.draft(n % 100) for n in range(size)), Submit()]
        desk = ScriptedDesk({"release": host_kit.RELEASE})
        assert host_kit.host_of(turns, activity).run(host_kit.ORDER, desk=desk).ending == "released"

    return run


@case("append: commits", 100)
def _(size):
    """A commit costs more and more until the next checkpoint, which Delta writes every hundred."""

    def append():
        dataset = lab.Dataset.writer(fresh())
        for n in range(size):
            dataset.append(made.order_rows(n))

    return append


@case("audit: steps of one task", 200)
def _(size):
    path = long_task(size)[2]
    return lambda: lab.audit(path)


@case("scaffold: steps", 30)
def _(size):
    lab.import_traces("csv", made.csv_log(5, size), into=(path := fresh()))
    return lambda: lab.scaffold(path)


@case("simulate: tasks", 30)
def _(size):
    return lambda: lab.simulate(lab.example("quotation/baseline"), tasks=size, into=fresh())


def on_an_activity(name, call, shapes):
    """Each call gets the activity unparsed, as a command does."""
    for what, (size, build) in shapes.items():

        @case(f"{name}: {what}", size)
        def _(size, build=build):
            files = build(size).files
            return lambda: call(lab.Activity(files, "large"))


MODELS = {
    "plan items": (30, lambda n: free_steps(n)[0]),
    "chained items": (30, lambda n: chained_steps(max(n, 10))[0]),
    "flow steps": (30, lambda n: reworked_flow(n)[0]),
}
TABLES = {"rules": (100, made.shop_with_table)}
GRIDS = {"rules of three columns": (100, made.shop_with_grid)}
on_an_activity("check", lab.check, MODELS | TABLES | GRIDS)
on_an_activity("view of an activity", html, MODELS | TABLES)
on_an_activity("amend", lambda old: old.require("s1", "args.n < 9").save(fresh()), MODELS)
on_an_activity("amend", lambda old: old.add_rule("D", ["< 0", "0"]).save(fresh()), TABLES)


@case("diff: plan items", 30)
def _(size):
    steps = [f"s{n}" for n in range(size)]
    old, new = (shop(steps=steps, requires=dict.fromkeys(steps, f"args.n > {n}")) for n in (1, 2))
    return lambda: html(lab.diff(old, new))


@case("diff: rules", 100)
def _(size):
    old, new = made.shop_with_table(size), made.shop_with_table(size, shift=1)
    return lambda: html(lab.diff(old, new))


@case("diff: rules of three columns", 100)
def _(size):
    old, new = made.shop_with_grid(size), made.shop_with_grid(size, seed=1)
    return lambda: html(lab.diff(old, new))


@case("amend: increments", 5)
def _(size):
    activity = free_steps(50)[0]
    return lambda: functools.reduce(
        lambda old, n: old.require(f"s{n % 50}", f"args.n != {n}"), range(size), activity
    )


@case("dmn eval: rules", 100)
def _(size):
    path = made.table_file(size)
    return lambda: str(lab.dmn.load(path).explain("D", {"amount": 5}))


def all_pass(results):
    assert {each.status for each in results} == {"passed"}


@case("dmn test: cases and rules", 100)
def _(size):
    cases = "".join(dmn_case(10 * n, n, result="D") for n in range(size))
    path = file(
        ".xml",
        '<testCases xmlns="http://www.omg.org/spec/DMN/20160719/testcase"'
        ' xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">'
        f"<modelName>{made.table_file(size).name}</modelName>{cases}</testCases>",
    )
    return lambda: all_pass(lab.dmn.run_tests([path]))


@case("cmmn test: steps", 200)
def _(size):
    model = file(".cmmn", free_steps(20)[0].files["case.cmmn"].decode())
    steps = [{"do": "create"}]
    for n in range(size):
        steps.append({"do": "request", "item": "s0", "args": {"n": n}})
        steps.append({"do": "succeed", "item": "s0", "expect": {"s0": {"completed": n + 1}}})
    path = file(".json", json.dumps({"model": model.name, "activity": True, "steps": steps}))
    return lambda: all_pass(run_scenarios([path]))


def in_a_store(name, size, fill, call):
    @case(name, size)
    def _(size):
        store = shutil.copytree(made.empty_store().parent, fresh())
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{store}/mlflow.db"
        lab.install(SHOP, by="the owner")
        fill(size)
        return call


def keep_lessons(count):
    TrackedLessons().add(made.lessons(count))


def propose(count):
    for n in range(count):
        lab.propose(SHOP.require("draft", f"args.discount <= {n}"))


def install(count):
    for n in range(count):
        stricter = SHOP.require("draft", f"args.discount <= {20 + n}")
        lab.install(stricter, by="the owner", tasks=orders(30), report=False)


in_a_store("lessons", 20, keep_lessons, lambda: html(lab.lessons("shop")))
in_a_store("proposals", 3, propose, lambda: html(lab.proposals()))
in_a_store("versions", 3, install, lambda: (html(lab.versions()), html(lab.lineage("shop"))))


def seconds(call):
    """The least of a few rounds. One is enough where it takes long."""
    taken = []
    while len(taken) < ROUNDS and sum(taken) < 1:
        gc.collect()
        start = time.process_time()
        call()
        taken.append(time.process_time() - start)
    return min(taken)


def main(words=(), scale=1):
    print(f"{'case':<42}{'size':>6}{'seconds':>9}{'at 10 times':>13}{'ratio':>7}")
    missed = False
    for name, (size, prepare) in CASES.items():
        if words and not any(word in name for word in words):
            continue
        size *= scale
        prepare(2 + size // 10)()  # loads the libraries
        gc.freeze()
        usual, large = seconds(prepare(size)), seconds(prepare(10 * size))
        is_miss = large > TOLERANCE * usual
        missed |= is_miss
        figures = f"{size:6,}{usual:9.3f}{large:13.3f}{large / usual:7.1f}"
        print(f"{name:<42}{figures}{'  missed' * is_miss}", flush=True)
    return int(missed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("words", nargs="*")
    parser.add_argument("--scale", type=int, default=1)
    options = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        sys.exit(main(**options))
