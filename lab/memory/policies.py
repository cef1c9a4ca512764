"""Keeps a dataset's policy, and applies it to the entries that are written."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

import msgspec
import polars as pl

from lab.errors import DatasetError, Place, UsageError
from lab.memory import table
from lab.memory.columns import refusal
from lab.memory.governance import PSEUDONYM, Policy, Protector, field_name

_FILE = "policy.json"
# A declaration holds digests under the names of steps, such as `reset_password`.
_GOVERNED = pl.col("type") != "declaration"


def stored_policy(snapshot: table.Snapshot) -> Policy:
    if snapshot.version < 0:
        return Policy()
    path = snapshot.root / table.OWN / _FILE
    try:
        return msgspec.json.decode(path.read_bytes(), type=Policy)
    except (OSError, ValueError) as error:
        raise DatasetError(
            f"the dataset's policy cannot be read: {getattr(error, 'strerror', error)}",
            Place(str(path)),
            "restore it, or ask its owner for access; without it nothing can be added",
        ) from None


class Governor:
    """Applies the policy, with any newly declared fields, to one transaction."""

    def __init__(
        self,
        transaction: table.Transaction,
        sensitive: Iterable[str],
        stored: Callable[[pl.DataFrame], pl.DataFrame],
    ) -> None:
        self._stored = stored
        self._transaction = transaction
        self._before = stored_policy(transaction.base)
        self._policy = self._before.including(sensitive)
        self._new = self._policy.sensitive[len(self._before.sensitive) :]
        self._met: set[str] = set()
        self._has_entries = False
        if self._new:
            self._refuse_if_held_in_clear()

    def govern(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Takes whole tasks, since a value found in one entry is hidden in all the others."""
        self._has_entries = True
        rows = frame.with_row_index("at").filter(_GOVERNED)
        rows = rows.select("at", "detail", key=pl.coalesce(pl.col("trace").cast(str), "task"))
        protectors: dict[str, Protector] = defaultdict(self._policy.protector)
        changed: dict[int, str] = {}
        for at, text, key in rows.filter(_hinted(self._policy)).iter_rows():
            if (governed := protectors[key].hide_fields(text)) is not text:
                changed[at] = governed
        self._met.update(*(protector.fields for protector in protectors.values()))
        if self._before.sensitive:
            self._recall(frame, protectors)
        mindful = [key for key, protector in protectors.items() if protector.remembers()]
        if not (changed or mindful):
            return frame
        for at, text, key in rows.filter(pl.col("key").is_in(mindful)).iter_rows():
            if (governed := protectors[key].hide_recurrences(changed.get(at, text))) is not text:
                changed[at] = governed
        _refuse_telling_ids(frame, protectors)
        if not changed:
            return frame
        places = list(changed)
        return frame.with_columns(
            frame["detail"].clone().scatter(places, list(changed.values())),
            frame["masked"].clone().scatter(places, True),
        )

    def save(self) -> None:
        for name in self._new:
            if self._has_entries and field_name(name) not in self._met:
                raise UsageError(
                    f"no entry has the sensitive field `{name}`, so nothing was added",
                    help="check its spelling: a misspelt field would be stored in clear",
                )
        if self._new or self._transaction.base.version < 0:
            content = msgspec.json.encode(self._policy)
            self._transaction.put(_FILE, content, private=bool(self._policy.key))

    def _recall(self, frame: pl.DataFrame, protectors: dict[str, Protector]) -> None:
        """An entry that continues a stored task may mention what was hidden there."""
        later = frame.filter(_GOVERNED, ~(pl.col("type") == "start").any().over("task"))
        found = self._stored(later).select("task", pl.col("detail").str.extract_all(PSEUDONYM))
        known: dict[str, set[str]] = defaultdict(set)
        for task, pseudonyms in found.iter_rows():
            known[task].update(pseudonyms)
        for task, text in later.select("task", "detail").iter_rows():
            if known[task]:
                protectors[task].recognise(text, known[task])

    def _refuse_if_held_in_clear(self) -> None:
        base = self._transaction.base
        only_new = Policy(self._new, self._policy.key)
        for file in base.files:
            suspects = base.scan([file]).filter(_GOVERNED & _hinted(only_new))
            for task, text in suspects.select("task", "detail").collect().iter_rows():
                protector = only_new.protector()
                if protector.hide_fields(text) is not text and protector.fields:
                    raise DatasetError(
                        f"the dataset already holds `{min(protector.fields)}` in clear",
                        Place(str(base.root), within=f"task `{task}`"),
                        "export it, and import that into a new dataset with `--sensitive`",
                    )


def _hinted(policy: Policy) -> pl.Expr:
    return pl.col("detail").str.contains(f"(?i){policy.hint.pattern}")


def _refuse_telling_ids(frame: pl.DataFrame, protectors: dict[str, Protector]) -> None:
    starts = frame.filter(pl.col("type") == "start").select("task", "group", "trace", "file")
    for task, group, trace, file in starts.iter_rows():
        protector = protectors.get(task if trace is None else str(trace))
        if protector and (protector.has_hidden(task) or protector.has_hidden(group)):
            raise refusal(
                {"task": task, "seq": None, "file": file},
                "the task's id or group is itself a sensitive value, and ids are stored in clear",
                "give the task an id that says nothing about it",
            )
