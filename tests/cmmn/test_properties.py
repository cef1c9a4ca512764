"""What holds of every model, checked on seeded random ones."""

import os
import random
from collections import Counter
from datetime import UTC, datetime

import pytest
from lxml import etree

from lab import cmmn
from lab.cmmn.commands import VERBS
from lab.cmmn.simulation import Simulation
from lab.paradigm import Command
from tests.cmmn.random_models import random_case

SEEDS = range(int(os.environ.get("LAB_RANDOM_MODELS", "80")))

# Written out apart from the engine's own table: event, sources, targets.
WORK = """create none available; enable available enabled; start available active;
manualStart enabled active; disable enabled disabled; reenable disabled enabled;
suspend active suspended; resume suspended active; fault active failed; reactivate failed active;
complete active completed; terminate active terminated;
exit available,enabled,disabled,active,suspended,failed terminated;
parentSuspend available,enabled,disabled,active suspended;
parentResume suspended available,enabled,disabled,active"""
OCCURRENCE = """create none available; occur available completed; suspend available suspended;
resume suspended available; terminate available terminated;
parentTerminate available,suspended terminated"""
CASE = """create none active; suspend active suspended; terminate active terminated;
complete active completed; fault active failed;
reactivate completed,terminated,failed,suspended active;
close completed,terminated,failed,suspended closed"""
LEGAL = {
    (letter, event, source, target)
    for letters, table in (("ts", WORK), ("me", OCCURRENCE), ("r", CASE))
    for letter in letters
    for event, sources, targets in map(str.split, table.split(";"))
    for source in sources.split(",")
    for target in targets.split(",")
}


def play_standard(seed):
    """Yields the simulation, each command, and the transitions it made."""
    rng = random.Random(seed)
    model = cmmn.parse(random_case(seed), "random.cmmn")
    simulation = Simulation(model, datetime(2000, 1, 1, tzinfo=UTC))
    simulation.set({name: rng.random() < 0.6 for name in "abc"})
    simulation.do("create", model.root)
    yield simulation, ("create", model.root), list(simulation.changes)
    for _ in range(150):
        before, state = len(simulation.changes), simulation.state
        command = rng.choice([*VERBS, "complete", "manualStart", "set"]), rng.choice(model.items)
        if command[0] == "set":
            simulation.set({rng.choice("abc"): rng.random() < 0.6})
        elif simulation.do(*command):
            assert (simulation.state, len(simulation.changes)) == (state, before)
        yield simulation, command, simulation.changes[before:]


def test_only_legal_transitions_occur_and_they_add_up_to_the_state():
    seen = set()
    for seed in SEEDS:
        tally = Counter()
        for simulation, _, changes in play_standard(seed):
            for item, event, source, target in changes:
                seen.add((item.name[0], event, source, target))
                tally[item, source] -= 1
                tally[item, target] += 1
                assert source == "none" or tally[item, source] >= 0, seed
            for item in {change.item for change in changes}:
                counts = simulation.counts([item])
                assert all(counts[s] == tally[item, s] for s in ("active", "suspended")), seed
    assert seen <= LEGAL
    assert {event for _, event, _, _ in seen} == {event for _, event, _, _ in LEGAL}


def test_no_manual_item_starts_by_itself():
    started = 0
    for seed in SEEDS:
        for _, command, changes in play_standard(seed):
            starts = [c for c in changes if c.event in ("start", "manualStart")]
            manual = [(c.event, c.item) for c in starts if c.item.manual is True]
            assert manual in ([], [command]), seed
            started += len(manual)
    assert started > 30


def test_the_engine_settles_so_that_asking_again_moves_nothing():
    for seed in SEEDS:
        for simulation, _, changes in play_standard(seed):
            if changes:
                before = len(simulation.changes)
                simulation.set({})
                assert simulation.changes[before:] == [], seed


class Walk:
    """A random walk through an activity, with its data."""

    def __init__(self, seed, xml=None):
        self.rng = random.Random(seed)
        xml = xml or random_case(seed, request_steps=True)
        self.case = cmmn.ActivityCase(cmmn.parse(xml, "random.cmmn"))
        self.steps = [name for name, element in self.case.elements.items() if element.is_step]
        self.data = {name: self.rng.random() < 0.6 for name in "abc"}
        self.state = self.case.initial
        self.asked = []

    def ask(self, condition):
        self.asked.append(condition)
        return self.data[condition.text]

    def move(self, verb, target="", *, state=None):
        return self.case.step(state or self.state, Command(verb, target), self.ask)

    def command(self):
        rng, verbs = self.rng, ["request"] * 5 + ["succeed"] * 5 + ["fail", "force", "recheck"] * 2
        verb = rng.choice([*verbs, "item", "item", "rare"])
        if verb == "recheck":
            name = rng.choice("abc")
            self.data[name] = not self.data[name]
            return Command(verb, stale=frozenset(c for c in self.case.conditions if c.text == name))
        if verb == "item":
            verbs = ["manualStart", "complete", "disable", "reenable", "plan", "occur", "rework"]
            return Command(rng.choice(verbs), rng.choice(list(self.case.elements)))
        if verb == "rare":
            verbs = ["suspend", "resume", "resume", "submit", "rework", "release", "terminate"]
            return Command(rng.choice(verbs))
        return Command(verb, rng.choice(self.steps))

    def __iter__(self):
        for turn in range(40):
            command = self.command() if turn else Command("begin")
            before, self.asked = self.state, []
            move = self.case.step(before, command, self.ask)
            self.state = move.state
            yield before, command, move


@pytest.fixture(scope="module")
def walks():
    return lambda: ((seed, Walk(seed)) for seed in SEEDS)


def test_an_activity_step_is_pure_legal_and_leaves_a_refused_state_alone(walks):
    for seed, walk in walks():
        for before, command, move in walk:
            asked, walk.asked = walk.asked, []
            assert walk.case.step(before, command, walk.ask) == move, seed
            assert walk.asked == asked, seed
            hash(move.state)
            assert {(t.element[0], *t[1:]) for t in move.transitions} <= LEGAL, seed
            if move.refusal:
                assert (move.state, move.transitions) == (before, ()), seed
                assert not any(walk.data[c.text] for c in move.refusal.conditions), seed
            if command.verb != "release":
                assert ("root", "complete") not in [t[:2] for t in move.transitions], seed


def test_a_precondition_is_asked_only_when_its_step_is(walks):
    for seed, walk in walks():
        for _, command, _ in walk:
            owners = {c.owner for c in walk.asked if c.role == "precondition"}
            assert owners <= ({command.target} if command.verb == "request" else set()), seed


def test_rechecking_only_what_changed_misses_nothing(walks):
    for seed, walk in walks():
        everything = Command("recheck", stale=frozenset(walk.case.conditions))
        for _, _, move in walk:
            assert walk.case.step(move.state, everything, walk.ask).transitions == (), seed


def test_force_always_starts_the_step(walks):
    for seed, walk in walks():
        for _ in walk:
            step = walk.rng.choice(walk.steps)
            forced = walk.move("force", step)
            assert forced.refusal is None, seed
            states = walk.case.states(walk.state)
            started = any(t.element == step and t.target == "active" for t in forced.transitions)
            assert started or "active" in (states.get(step), walk.case.states(forced.state)[step])


def test_a_failed_step_is_as_if_never_asked_for():
    checked = 0
    for seed in SEEDS:
        walk = Walk(seed, random_case(seed, request_steps=True).replace(b">fault<", b">exit<"))
        for _ in walk:
            step = walk.rng.choice(walk.steps)
            if (asked := walk.move("request", step)).refusal is None:
                failed = walk.move("fail", step, state=asked.state)
                assert failed.transitions == ((step, "fault", "active", "failed"),), seed
                assert failed.state.tree == walk.state.tree, seed
                checked += 1
    assert checked > 300


def test_askable_holds_every_step_that_a_request_would_start(walks):
    for seed, walk in walks():
        plain = all(c.role == "precondition" for c in walk.case.conditions)
        for _ in list(walk)[-1:]:
            allowed = {step for step in walk.steps if not walk.move("request", step).refusal}
            askable = set(walk.case.askable(walk.state))
            assert allowed <= askable, seed
            assert allowed == askable or not (plain and all(walk.data.values())), seed


def test_what_is_called_unreachable_never_starts_unless_forced(walks):
    for seed, walk in walks():
        unreachable = walk.case.unreachable()
        for _, command, move in walk:
            if command.verb in ("force", "rework"):
                break
            started = {t.element for t in move.transitions if t.target in ("active", "completed")}
            assert not started & set(unreachable), seed


def test_the_order_in_the_file_changes_nothing():
    for seed in SEEDS:
        xml = random_case(seed, request_steps=True)
        root = etree.fromstring(xml)
        for element in list(root.iter()):
            element[:] = list(element)[::-1]
        one, other = Walk(seed, xml), Walk(seed, etree.tostring(root))
        for name, element in one.case.elements.items():
            twin = other.case.elements[name]
            assert (element.structure, element.settings) == (twin.structure, twin.settings), seed
        for (_, _, move), (_, _, twin) in zip(one, other, strict=True):
            assert move.transitions == twin.transitions, seed
