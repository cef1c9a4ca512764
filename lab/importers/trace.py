"""The one form that every agent trace takes on its way to entries."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import PurePath
from typing import Any

import polars as pl

from lab.errors import InputError, Place
from lab.importers.reading import Reading
from lab.memory import Envelope, Row, jsontext
from lab.memory.columns import Batch, from_rows

_BATCH_ROWS = 5_000
# The last is what OpenAI's Agents SDK tells the model when a tool raises.
_ERROR = re.compile(r"\s*(?:Error\b|(?i:error):|An error occurred while running the tool)")
# The request may have been carried out, and only its answer lost.
_NO_ANSWER = re.compile(
    r"timed?[ _-]?out|deadline[ _]?exceeded|超时"
    r"|conn(?:ection)?[ _]?(?:was )?(?:reset|aborted|lost|broken|closed)"
    r"|(?:server|remote) ?disconnected|socket hang up|连接(?:被|已)?(?:重置|中断|断开)",
    re.IGNORECASE,
)


@dataclass(slots=True, eq=False)
class Said:
    """Words, which replay does not read: a `message`, `narration` or `thought`."""

    type: str
    text: Any
    role: str = ""
    time: datetime | None = None


@dataclass(slots=True, eq=False)
class Step:
    """A tool call. Until its result is seen, nobody knows whether it took effect."""

    name: str
    args: Any
    time: datetime | None = None
    call_id: str | None = None
    status: str = "uncertain"
    output: Any = None
    ended: datetime | None = None
    answered: bool = False

    def finish(
        self, output: Any, *, error: bool = False, cause: str = "", time: datetime | None = None
    ) -> None:
        self.output, self.ended, self.answered, self.status = output, time, True, "ok"
        error |= isinstance(output, dict) and len(output) == 1 and bool(output.get("error"))
        if error or (isinstance(output, str) and _ERROR.match(output)):
            self.status = "uncertain" if _NO_ANSWER.search(f"{cause} {output}") else "failed"


@dataclass(slots=True)
class Trace:
    id: str
    place: Place
    items: list[Said | Step]
    data: dict[str, Any] = field(default_factory=dict)
    message: str | None = None
    """What the task was asked. The first message of the user, if it is left out."""
    label: str | None = None
    reason: str | None = None
    ending: dict[str, Any] = field(default_factory=dict)
    """The detail of its `end`, such as the agent's `cost` in USD, `tokens` and `seconds`."""
    group: str | None = None
    llm: str | None = None
    started: datetime | None = None
    ended: datetime | None = None


def batches(traces: Iterable[Trace], reading: Reading) -> Iterator[Batch]:
    rows: list[Row] = []
    origins: list[tuple[str | None, int | None, int]] = []
    for trace in traces:
        source = PurePath(trace.place.file or "").name
        reading.count_trace(source, trace.id)
        own = list(_rows(trace, Envelope(llm=trace.llm, source=source)))
        rows += own
        origins += [(trace.place.file, trace.place.line, reading.traces)] * len(own)
        if len(rows) >= _BATCH_ROWS:
            yield _batch(rows, origins)
            rows, origins = [], []
    if rows:
        yield _batch(rows, origins)


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else jsontext.encode(value)


def _batch(rows: list[Row], origins: list[tuple[str | None, int | None, int]]) -> Batch:
    try:
        frame = from_rows(rows)
    except InputError as error:
        failed = (
            o for r, o in zip(rows, origins, strict=True) if f"`{r.task}`" in str(error.place)
        )
        file, line, _ = next(failed, origins[0])
        raise error.located(replace(error.place, file=file, line=line)) from None
    schema = {"file": pl.String, "line": pl.Int64, "trace": pl.Int64}
    # A label takes the next free number, since others may have been added to the task since.
    seq = pl.when(pl.col("type") != "signal").then("seq")
    return Batch(frame.with_columns(seq, *pl.DataFrame(origins, schema, orient="row")))


def _rows(trace: Trace, envelope: Envelope) -> Iterator[Row]:
    seq = -1

    def row(type_: str, time: datetime | None, detail: Any, **fields: Any) -> Row:
        nonlocal seq
        seq += 1
        return Row(trace.id, seq, type_, detail=detail, time=time, envelope=envelope, **fields)

    asked = (item.text for item in trace.items if isinstance(item, Said) and item.role == "user")
    message = trace.message if trace.message is not None else next(asked, None)
    started = trace.started or next((item.time for item in trace.items if item.time), None)
    yield row("start", started, {"data": trace.data, "message": message}, group=trace.group)
    for item in trace.items:
        if isinstance(item, Said):
            yield row(item.type, item.time, item.text, name=item.role)
        else:
            yield row("request", item.time, item.args, name=item.name, status="allowed")
            yield row(
                "result", item.ended, item.output, name=item.name, status=item.status, ref=seq
            )
    yield row("submit", trace.ended, {"ports": {}}, status="allowed")
    ending = {name: value for name, value in trace.ending.items() if value is not None}
    yield row("end", trace.ended, ending or None, status="finished")
    if trace.label:
        yield row("signal", trace.ended, {"reason": trace.reason}, status=trace.label)
