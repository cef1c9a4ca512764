"""One ledger object as a task sees it: the stored rows under the task's own draft."""

from __future__ import annotations

from typing import Any, TypeAlias

from lab import feel

Row: TypeAlias = dict[str, Any]


class Drafted:
    """`value` is a single record, or a list of rows if the object has keys."""

    __slots__ = ("_index", "_key_fields", "draft", "stored", "value")

    def __init__(self) -> None:
        self.stored: Row | list[Row] | None = None
        self.value: Any = None
        self.draft: dict[Any, tuple[Row, Row]] = {}
        """The key and the accumulated patch of each row written."""
        self._index: dict[Any, Row] = {}
        self._key_fields: tuple[str, ...] | None = None

    def see(self, stored: Row | list[Row] | None) -> None:
        """The stored rows changed. The draft stays on top of them."""
        self.stored = stored
        self._key_fields = None
        if isinstance(stored, list):
            self.value = [dict(row) for row in stored]
        else:
            self.value = None if stored is None else dict(stored)
        for key, patch in self.draft.values():
            self._row(key).update(patch)

    def write(self, key: Row, patch: Row) -> None:
        is_record = not key and type(self.value) is dict
        (self.value if is_record else self._row(key)).update(patch)
        identity = () if is_record else row_identity(key)
        if identity in self.draft:
            self.draft[identity][1].update(patch)
        else:
            self.draft[identity] = (key, patch)

    def drop(self, key: Row) -> None:
        if self.draft.pop(row_identity(key), None):
            self.see(self.stored)

    def _row(self, key: Row) -> Row:
        if not key and not isinstance(self.value, list):
            if self.value is None:
                self.value = {}
            record: Row = self.value
            return record
        if not isinstance(self.value, list):
            self.value = [] if self.value is None else [self.value]
        if self._key_fields != (fields := tuple(sorted(key))):
            self._key_fields = fields
            self._index = {row_identity({f: row.get(f) for f in fields}): row for row in self.value}
        if (row := self._index.get(identity := row_identity(key))) is None:
            row = self._index[identity] = dict(key)
            self.value.append(row)
        return row


def row_identity(key: Row) -> Any:
    return tuple([(field, feel.key(key[field])) for field in sorted(key)]) if key else ()
