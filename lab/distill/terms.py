"""Terms: what one FEEL path or aggregate gave at each moment of a step."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from lab import feel
from lab.distill import words
from lab.distill.layout import Truths
from lab.distill.moments import Moment
from lab.distill.records import ARGS, STEPS, UNUSABLE, Field, Record, results_of

Kind: TypeAlias = Literal["number", "truth", "text", "date", "pseudonym", "record"]

_MOST = 600
_PRIVATE_PARENTS = (("name",), ("address",))
_KINDS: dict[type, Kind] = {
    int: "number",
    Decimal: "number",
    bool: "truth",
    str: "text",
    feel.Opaque: "pseudonym",
}


@dataclass(frozen=True, eq=False)
class Term:
    text: str
    record: Record
    name: str
    """The end of its path. Terms of one name are worth comparing."""
    kind: Kind
    values: Sequence[Any]
    """None where it has none. A date is its ordinal, and a list's items are a tuple."""
    excuses: tuple[str, ...] = ()
    """FEEL that holds where it has no value, so that no rule on it is left undecided."""
    is_list: bool = False
    is_private: bool = False
    follows_record: bool = False
    """Whether it has a value wherever its record exists, and so is null but never unknown."""

    @cached_property
    def is_known(self) -> Truths:
        return np.array([value is not None for value in self.values])


def terms_at(moments: Sequence[Moment], least: int) -> list[Term]:
    """Those that have a value at `least` moments or more."""
    size = len(moments)
    records: dict[Record, list[Any]] = defaultdict(lambda: [None] * size)
    columns: dict[Record, dict[Field, dict[int, Any]]] = defaultdict(lambda: defaultdict(dict))
    for at, moment in enumerate(moments):
        for record, flat in moment.seen.items():
            records[record][at] = True
            fields = columns[record]
            for field, value in flat.items():
                fields[field][at] = value
    found = list(_step_counts(columns.pop(STEPS, {}), size))
    for record, fields in columns.items():
        needs = _key_excuses(record, columns.get(ARGS, {}), size)
        present = size - records[record].count(None)
        if record.kind == "linked":
            found.append(Term(record.text, record, "", "record", records[record], needs))
        for field, column in fields.items():
            if len(column) >= least:
                values = list(map(column.get, range(size)))
                found += _terms_of(record, field, values, needs, len(column) == present)
    return sorted(found, key=lambda term: term.values.count(None))[:_MOST]


def _step_counts(fields: dict[Field, dict[int, Any]], size: int) -> Iterator[Term]:
    totals = [0] * size
    for (_, (step,), _), column in fields.items():
        counts = [column.get(at, 0) for at in range(size)]
        totals = [total + count for total, count in zip(totals, counts, strict=True)]
        yield Term(f"count({results_of(step)})", STEPS._replace(step=step), "", "number", counts)
    yield Term("count(results)", STEPS, "", "number", totals)


def _key_excuses(record: Record, args: dict[Field, dict[int, Any]], size: int) -> tuple[str, ...]:
    if record.key and len(args.get(("value", (record.key,), ""), ())) < size:
        return (f"args.{words.name(record.key)} = null",)
    return ()


def _terms_of(
    record: Record, field: Field, values: list[Any], needs: tuple[str, ...], follows_record: bool
) -> Iterator[Term]:
    shape, path, item = field
    if UNUSABLE in values or not (kind := _kind(values, shape == "items")):
        return
    text = ".".join([record.text, *map(words.name, path)])
    name = item or (path[-1] if path else "")
    # An earlier result may be missing in a later task, though it never was in these.
    if record.kind in ("linked", "latest") or (None in values and record.kind != "repeat"):
        needs += (f"{text} = null",)
    term = Term(text, record, name, kind, values, needs, follows_record=follows_record)
    if shape == "count":
        yield replace(term, text=f"count({text})", name=f"count({name})")
        return
    term = replace(term, is_private=words.is_private(name) or path[-2:-1] in _PRIVATE_PARENTS)
    if shape == "items":
        items = f"{text}.{words.name(item)}" if item else text
        excuses = (*needs, f"count({text}) = 0")
        term = replace(term, text=items, excuses=excuses, is_list=True, follows_record=False)
        yield term
        if kind == "number" and not term.is_private:
            for total in (sum, max):
                totals = [value and total(value) for value in values]
                yield replace(term, text=f"{total.__name__}({items})", values=totals, is_list=False)
    elif kind == "text" and (days := _days(values)):
        day = text if all(len(v) == 10 for v in values if v) else f"substring({text}, 1, 10)"
        yield replace(term, text=f"date({day})", kind="date", values=days, follows_record=False)
    elif record.kind == "clock":
        yield replace(term, kind="date")
    else:
        yield term
        if kind == "number" and len({value > 0 for value in values if value}) == 2:
            yield replace(term, text=f"abs({text})", values=[v and abs(v) for v in values])


def _kind(values: list[Any], is_list: bool) -> Kind | None:
    """None if they are of several kinds, or masked."""
    if is_list:
        values = [item for items in values if items for item in items]
    kinds = {_KINDS.get(cls) for cls in set(map(type, values)) - {type(None)}}
    if len(kinds) != 1 or ("pseudonym" in kinds and feel.Opaque(None) in values):
        return None
    return kinds.pop()


def _days(values: list[str | None]) -> list[int | None] | None:
    try:
        if all(value is None or words.is_date(value) for value in values):
            return [date.fromisoformat(v[:10]).toordinal() if v else None for v in values]
    except ValueError:
        pass
    return None
