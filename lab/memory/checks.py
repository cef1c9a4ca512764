"""What must hold of entries on the way in, so that replay need check nothing on the way out."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from itertools import accumulate
from typing import Any, get_args

import msgspec
import polars as pl

from lab.errors import did_you_mean
from lab.memory import jsontext
from lab.memory.columns import IS_INPUT, IS_STEP, refusal
from lab.memory.entry import TYPES, Side

MAX_DEPTH = 100

_Object = dict[str, msgspec.Raw]
_TYPE, _SEQ, _REF, _STATUS = pl.col("type"), pl.col("seq"), pl.col("ref"), pl.col("status")
_SAME_TASK = (pl.col("task") == pl.col("task").shift()).fill_null(False)
_ALLOWED_STEP = IS_STEP & (_STATUS == "allowed")
_OUTCOME = _TYPE.is_in(["result", "answer"])


class _Start(msgspec.Struct):
    data: _Object | None = None


class _Declaration(msgspec.Struct):
    steps: list[str] | _Object | None = None
    rules: list[str] | _Object | None = None


class _Drop(msgspec.Struct):
    key: _Object


class _Write(_Drop):
    patch: _Object


class _Judgement(msgspec.Struct):
    digest: str | None = None


class _Submit(msgspec.Struct):
    ports: _Object = {}


class _Verdict(msgspec.Struct):
    corrections: _Object | None = None


class _Signal(_Verdict):
    reason: str | None = None
    from_entry: int | None = None


_SHAPES: dict[str, tuple[Any, str]] = {
    "start": (_Start | None, "{data: an object, message}"),
    "declaration": (_Declaration, "{steps, rules}"),
    "ledger": (_Object | list[_Object], "an object or a list of objects"),
    "write": (_Write, "{key: an object, patch: an object}"),
    "drop": (_Drop, "{key: an object}"),
    "judgement": (_Judgement | None, "{digest, by, reason}"),
    "submit": (_Submit | None, "{ports: {name: payload}}"),
    "verdict": (_Verdict | None, "{by, comment, corrections: an object}"),
    "signal": (_Signal | None, "{reason, by, corrections: an object, from_entry: a seq}"),
}
_NESTING = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))


def check_entries(frame: pl.DataFrame) -> None:
    """Each entry by itself."""
    _refuse(frame, pl.col("task").fill_null("") == "", "an entry needs a task")
    _refuse(frame, _SEQ < 0, "`seq` cannot be negative")
    _refuse(frame, _SEQ.is_null() & (_TYPE != "signal"), "an entry needs a `seq`")
    _refuse(frame, (_REF < 0) | (_REF >= _SEQ), "`ref` must point back to an earlier entry")
    described = frame.select("type", "kind", "side", "status", "name")
    for fields in described.unique(maintain_order=True).iter_rows(named=True):
        if fault := _fault(**fields):
            alike = pl.all_horizontal(pl.col(k).eq_missing(v) for k, v in fields.items())
            _refuse(frame, alike, *fault)
    _check_depth(frame)


def check_details(frame: pl.DataFrame) -> None:
    shaped = frame.select("type", "detail").filter(_TYPE.is_in(_SHAPES))
    for (type_,), part in shaped.partition_by("type", as_dict=True).items():
        shape, wording = _SHAPES[str(type_)]
        texts = part["detail"].unique(maintain_order=True)
        if misfit := _first_misfit(texts.to_list(), shape):
            fault = (type_ == _TYPE) & (pl.col("detail") == misfit[0])
            cause = f"the detail of a `{type_}` has the wrong shape: {misfit[1]}"
            _refuse(frame, fault, cause, f"it should be {wording}")
    if misfit := _first_misfit(frame["skills"].unique().to_list(), dict[str, str]):
        _refuse(frame, pl.col("skills") == misfit[0], "`skills` must map names to versions")


def check_tasks(frame: pl.DataFrame) -> None:
    """Whole tasks, each together and in order of `seq`."""
    frame = frame.select("task", "seq", "type", "name", "status", "ref", "file", "line")
    frame = frame.with_columns(first=~_SAME_TASK).with_columns(number=pl.col("first").cum_sum())
    first, number = pl.col("first"), pl.col("number")
    _refuse(
        frame,
        first & (_TYPE != "start"),
        "the task does not begin with a `start` entry",
        "import the task from its beginning, and check the spelling of its id",
    )
    _refuse(frame, ~first & (_TYPE == "start"), "the task has a second `start`")
    ended = pl.when(_TYPE == "end").then(number).forward_fill().shift() == number
    _refuse(frame, ended & IS_INPUT & (_TYPE != "signal"), "only signals can follow a task's `end`")
    _check_outcomes(frame)
    _check_references(frame)


def _check_outcomes(frame: pl.DataFrame) -> None:
    steps = frame.filter(_ALLOWED_STEP | _OUTCOME).sort("number", "name", maintain_order=True)
    alike = [pl.col(name) == pl.col(name).shift() for name in ("number", "name")]
    answers = pl.all_horizontal(*alike, IS_STEP.shift(), _SEQ.shift() == _REF).fill_null(False)
    _refuse(
        steps,
        _OUTCOME & ~answers,
        "a result or answer must point to the latest allowed request of its step, not yet answered",
        "set `ref` to the `seq` of that request or call, and record parallel steps one by one",
    )


def _check_references(frame: pl.DataFrame) -> None:
    pointing = frame.filter(_REF.is_not_null() & ~_OUTCOME)
    if pointing.is_empty():
        return
    targets = frame.select("number", ref=_SEQ, to_a_step=_ALLOWED_STEP)
    pointing = pointing.join(targets, on=["number", "ref"], how="left", maintain_order="left")
    _refuse(pointing, pl.col("to_a_step").is_null(), "`ref` points to no entry of the task")
    _refuse(
        pointing,
        _TYPE.is_in(["write", "drop"]) & ~pl.col("to_a_step"),
        "a write or drop must point to the allowed request or call that it belongs to",
    )


def _fault(
    type: str, kind: str, side: str, status: str, name: str
) -> tuple[str, str | None] | None:
    known = TYPES.get(type)
    if known is None:
        help = did_you_mean(type or "", TYPES) or f"the types are {', '.join(TYPES)}"
        return f"unknown entry type `{type}`", help
    if kind != known.kind:
        return f"a `{type}` has the kind `{known.kind}`, not `{kind}`", "leave `kind` out"
    if side not in get_args(Side):
        return f"unknown side `{side}`", f"the sides are {', '.join(get_args(Side))}"
    if known.named and not name:
        return f"a `{type}` needs a name", None
    if known.statuses and status not in known.statuses:
        return f"a `{type}` cannot have the status `{status}`", f"use {', '.join(known.statuses)}"
    if type in ("ledger", "write", "drop") and not (name.count(".") == 1 and all(name.split("."))):
        return f"a `{type}` is named `domain.object`, not `{name}`", None
    return None


def _first_misfit(texts: Iterable[str], shape: Any) -> tuple[str, str] | None:
    decode = msgspec.json.Decoder(shape).decode
    for text in texts:
        try:
            decode(text)
        except msgspec.ValidationError as error:
            return text, str(error)
    return None


def _check_depth(frame: pl.DataFrame) -> None:
    details = frame["detail"]
    for text in details.filter(details.str.len_bytes() > 2 * MAX_DEPTH):
        if is_too_deep(text):
            cause = f"the detail is nested more than {MAX_DEPTH} deep"
            _refuse(frame, pl.col("detail") == text, cause)


def is_too_deep(text: str, limit: int = MAX_DEPTH) -> bool:
    brackets = text.encode().translate(_NESTING, _NOT_BRACKETS)
    if len(brackets) <= 2 * limit or max(accumulate(array("b", brackets))) <= limit:
        return False
    # Brackets inside strings counted too, so a second look settles it.
    level = [jsontext.decode(text)]
    for _ in range(limit):
        inside = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for items in inside for item in items if isinstance(item, dict | list)]
    return bool(level)


def _refuse(frame: pl.DataFrame, fault: pl.Expr, cause: str, help: str | None = None) -> None:
    at = frame.select(fault.arg_true().first()).item()
    if at is not None:
        raise refusal(frame.row(at, named=True), cause, help)
