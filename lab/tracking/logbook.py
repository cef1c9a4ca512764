"""An activity's events, kept where MLflow lets only one writer win.

Tags and aliases are overwritten by whoever comes last. A run's param is a row with a primary key,
and can be written once. Event N is the param `event.N` of the activity's logbook run, so whoever
read N - 1 events either adds the next one or learns that someone else did.
"""

from __future__ import annotations

import json
import uuid
from collections.abc import Callable

from lab.tracking import registry
from lab.tracking.address import ReleaseError, TrackingError
from lab.tracking.history import Event, History
from lab.tracking.store import Run, Store, text_key

KIND = "library"
_FORMAT = "1"
_EVENT = "event."
_MAX_EVENT = 6000
_TRIES = 10


def names(store: Store) -> list[str]:
    books = store.find(KIND, holds="logbook")
    return sorted({run.params["activity"] for run in books if _texts(run)})


class Logbook:
    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name = store, name
        self._run: str | None = None

    def read(self) -> History:
        return self._read()[0]

    def append(self, decide: Callable[[History], Event]) -> Event:
        """Adds what `decide` makes of the history. If that moves on meanwhile, it decides again."""
        for _ in range(_TRIES):
            history, last = self._read()
            event = decide(history)
            # Writing the same text twice succeeds twice, hence the nonce.
            sealed = {"after": last, "nonce": uuid.uuid4().hex, **event.model_dump(mode="json")}
            text = json.dumps(sealed, ensure_ascii=False)
            if len(text) + 33 > _MAX_EVENT:
                raise ReleaseError("this decision is too long to record", help="shorten the reason")
            if self._claim(len(history.events) + 1, f"{text_key(text)} {text}"):
                registry.mirror(self._store, self.read)
                return event
        raise ReleaseError(f"others keep changing `{self._name}`", help="try again")

    def _read(self) -> tuple[History, str]:
        if (run := self._find()) is None:
            return History(self._name), ""
        if run.params.get("format") != _FORMAT:
            raise TrackingError(
                f"a newer Replay Lab wrote the history of `{self._name}`",
                self._store.address.place,
                "upgrade the lab",
            )
        events, last, texts = [], "", _texts(run)
        try:
            for number in range(1, len(texts) + 1):
                seal, _, text = texts[_key(number)].partition(" ")
                fields = json.loads(text)
                if (seal, fields.pop("after")) != (text_key(text), last):
                    raise ValueError(number)
                del fields["nonce"]
                events.append(Event.model_validate(fields))
                last = seal
        except (KeyError, ValueError):
            raise self._store.altered(f"the history of `{self._name}`", run.id) from None
        return History(self._name, events), last

    def _find(self) -> Run | None:
        if self._run:
            return self._store.get(self._run)
        books = self._store.find(KIND, holds="logbook", key=text_key(self._name))
        written = [run for run in books if _texts(run)]
        if len(written) > 1:
            raise self._store.altered(f"the history of `{self._name}`", written[0].id)
        self._run = written[0].id if written else None
        return written[0] if written else None

    def _open(self) -> str:
        """Several may make a logbook at once. The registered model, made once, names the one."""
        params = {"holds": "logbook", "format": _FORMAT, "activity": self._name}
        own = self._store.log(
            KIND, f"{self._name} logbook", params={**params, "key": text_key(self._name)}
        )
        run = registry.register(self._store, self._name, own)
        if self._store.get(run).params.get("key") != text_key(self._name):
            raise ReleaseError(
                f"this store cannot tell `{self._name}` from another activity's name",
                help="rename the activity by more than letter case",
            )
        return run

    def _claim(self, number: int, text: str) -> bool:
        run = self._run = self._run or self._open()
        try:
            with self._store.client() as client:
                client.log_param(run, _key(number), text, synchronous=True)
            return True
        except TrackingError as error:
            # Someone else was first, or the reply was lost on its way back.
            try:
                book = self._store.get(run)
            except TrackingError:
                message = f"it is not known whether the decision was recorded: {error.message}"
                help = f"once the store answers, see `lab activity lineage {self._name}`"
                raise TrackingError(message, error.place, help) from None
            if _key(number) in book.params:
                return book.params[_key(number)] == text
            if book.is_deleted:
                help = f"run `mlflow runs restore --run-id {run}`"
                message = f"the logbook of `{self._name}` is deleted"
                raise TrackingError(message, error.place, help) from None
            raise


def _key(number: int) -> str:
    return f"{_EVENT}{number:06}"


def _texts(run: Run) -> dict[str, str]:
    return {key: text for key, text in run.params.items() if key.startswith(_EVENT)}
