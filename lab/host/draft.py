"""The task's draft: which writes the contract allows, and what they would change in the ledger."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from lab.engine.ledger import row_identity
from lab.errors import did_you_mean
from lab.host.actions import Drop, Write
from lab.host.ports import Change
from lab.host.rows import find_row, same
from lab.host.session import Session


class Draft:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._bases: dict[tuple[str, Any], Any] = {}
        """Each drafted row as it was stored when the task wrote it."""

    def fault(self, write: Write) -> str | None:
        """Why the contract does not allow a write."""
        ledger = self._session.manifest.ledger
        declared = ledger.get(write.object)
        if declared is None or not declared.writable:
            writable = (
                ", ".join(name for name, each in ledger.items() if each.writable) or "nothing"
            )
            return f"the contract does not let it write `{write.object}`; it may write {writable}"
        if write.key.keys() != set(declared.keys) or None in write.key.values():
            return f"the key of `{write.object}` is {', '.join(declared.keys) or 'empty'}"
        for field, value in write.patch.items():
            if field in write.key:
                if not same(value, write.key[field]):
                    return f"`{field}` is part of the key, so it cannot be changed"
            elif field not in declared.fields:
                hint = (
                    did_you_mean(field, declared.fields) or f"it has {', '.join(declared.fields)}"
                )
                return f"`{write.object}` has no field `{field}`; {hint}"
        return self._session.terms.rows[write.object].misfit(write.key | write.patch)

    def write(self, write: Write, step: str | None = None) -> bool:
        """False, and the memory says so, if it changed nothing."""
        session, name = self._session, write.object
        stored = find_row(session.stored[name], write.key)
        self._bases.setdefault((name, row_identity(write.key)), stored)
        changed = session.recorder.write(name, write.patch, key=write.key, step=step)
        if not changed:
            session.tell("unchanged", object=name, key=write.key)
        return changed

    def drop(self, drop: Drop) -> bool:
        if self._session.recorder.drop(drop.object, drop.key):
            self._bases.pop((drop.object, row_identity(drop.key)), None)
            return True
        drafted = self._session.recorder.view.ledger().get(drop.object)
        keys = [key for key, _ in drafted.draft.values()] if drafted else []
        reason = f"the draft has no row {drop.key}, so nothing was dropped; its rows are {keys}"
        self._session.turn_down(f"dropping from `{drop.object}`", reason)
        return False

    def changes(self) -> Iterator[Change]:
        session = self._session
        for name, drafted in session.recorder.view.ledger().items():
            for identity, (key, patch) in drafted.draft.items():
                base = self._bases[name, identity]
                yield Change(name, session.scope(name), key, dict(patch), base)

    def conflicts(self) -> list[str]:
        """Drafted rows that someone else has changed since. Each is reported once."""
        found = []
        for change in self.changes():
            stored = find_row(self._session.stored[change.object], change.key)
            if not same(stored, change.base):
                self._bases[change.object, row_identity(dict(change.key))] = stored
                found.append(f"`{change.object}` {change.key or ''} has changed in the ledger")
        return found
