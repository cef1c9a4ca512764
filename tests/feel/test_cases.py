"""Runs the tables in cases/. Each line is `input → outcome`."""

from pathlib import Path

import pytest

from lab import feel
from lab.errors import ExpressionError


def cases(*names):
    return pytest.mark.parametrize(
        ("text", "outcome"),
        [
            pytest.param(*line.split(" → "), id=f"{name}:{number}")
            for name in names
            for number, line in enumerate(lines(name), 1)
            if line and not line.startswith(("# ", "## "))
        ],
    )


def lines(name):
    return (Path(__file__).parent / "cases" / f"{name}.txt").read_text("utf-8").splitlines()


def value_of(text):
    """An expected value. It must be written so plainly that no null slips in."""
    with feel.watch() as nulls:
        value = feel.parse(text).compile()({})
    assert not nulls
    return value


def assert_same(actual, expected):
    assert feel.equal(actual, expected), f"{feel.show(actual)} is not {feel.show(expected)}"
    assert feel.kind(actual) == feel.kind(expected)


class History(dict):
    def __missing__(self, name):
        if name == "undecidable":
            raise feel.Unknown("the lookup has no answer")
        raise KeyError(name)


HISTORY = History(
    args={"id": "R1", "n": 2, "note": None},
    results=[
        {"step": "look", "output": {"id": "R1", "cabin": "economy"}},
        {"step": "search", "output": [{"to": "PEK"}]},
        {"step": "change", "output": {"id": "R1", "cabin": "business", "legs": [{"to": "PEK"}]}},
        {"step": "cancel", "output": "cancelled"},
    ],
    ann=feel.Opaque("a"),
    ann2=feel.Opaque("a"),
    bob=feel.Opaque("b"),
    masked=feel.Opaque(None),
)


@cases("language", "time", "builtins", "juel")
def test_standard_mode(text, outcome):
    expected, _, reason = (
        outcome.partition(": ") if outcome.startswith("null") else (outcome, "", "")
    )
    with feel.watch() as nulls:
        actual = feel.parse(text).compile()({})
    assert_same(actual, value_of(expected))
    assert not reason or any(reason in null.reason for null in nulls), nulls


@cases("strict")
def test_strict_mode(text, outcome):
    run = feel.parse(text, names=[*HISTORY, "gone", "undecidable"]).compile(strict=True)
    error, _, reason = outcome.partition(": ")
    if error not in ("Unknown", "Failed"):
        assert_same(run(HISTORY), value_of(outcome))
        return
    with pytest.raises(getattr(feel, error)) as raised:
        run(HISTORY)
    assert reason in raised.value.reason


@cases("cells")
def test_unary_tests(text, outcome):
    subject, _, cell = text.partition(" | ")
    tests = feel.parse_tests(cell, names=["limit"], input_name="cellInput")
    assert tests.compile()(value_of(subject), {"limit": 10}) is value_of(outcome)


@cases("syntax")
def test_syntax_errors(text, outcome):
    message, underlined, help = outcome.split(" ¦ ")
    with pytest.raises(ExpressionError) as raised:
        feel.parse(text)
    error = raised.value
    assert message in error.message
    assert error.place.text[slice(*error.place.span)] == underlined
    assert help in error.help
