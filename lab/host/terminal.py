"""Cards and events, answered by whoever sits at the terminal."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from lab.host.inputs import Card, Control, Event, Input, Listening
from lab.host.schemas import Schema
from lab.memory import jsontext
from lab.text import printable


class _Later(Exception):
    """The person leaves it open."""


class TerminalDesk:
    """A `Desk` and a `World`. An empty line, or the end of input, leaves a card open."""

    def __init__(
        self, *, ask: Callable[[str], str] = input, say: Callable[[str], None] = print
    ) -> None:
        self._ask = ask
        self._print = say

    def answer(self, card: Card) -> Sequence[Input]:
        self._say("")
        self._say(f"Card {card.id} ({card.kind}) for {card.to}: {card.question}")
        for name, value in card.context.items():
            if value:
                self._say(f"  {name}: {jsontext.encode(value)}")
        try:
            if card.kind == "release":
                return self._verdict(card)
            return [card.reply(self._fill(card.schema))]
        except _Later:
            return ()

    def events(self, listening: Listening) -> Sequence[Input]:
        if listening.schema is None:
            return ()
        self._say("")
        self._say(f"The task is listening for `{listening.listener}`.")
        try:
            return [Event(listening.listener, uuid.uuid4().hex, self._fill(listening.schema))]
        except _Later:
            return ()

    def _say(self, text: str) -> None:
        self._print(printable(text))

    def _verdict(self, card: Card) -> Sequence[Input]:
        verdict = self._fill(Schema({"enum": ["release", "reject", "stop", "terminate"]}))
        comment = "" if verdict == "release" else self._line("comment", required=False)
        if verdict in ("stop", "terminate"):
            return [Control(verdict, comment)]
        return [card.reply({"verdict": verdict, "comment": comment})]

    def _fill(self, schema: Schema) -> Any:
        while True:
            if fields := schema.json.get("properties"):
                required = schema.json.get("required") or list(fields)[:1]
                value = {
                    n: self._value(n, field, required=n in required) for n, field in fields.items()
                }
            else:
                value = self._value("answer", schema.json, required=True)
            if not (misfit := schema.misfit(schema.bare(value))):
                return value
            self._say(f"That does not fit: {misfit}")

    def _value(self, name: str, schema: Mapping[str, Any], *, required: bool) -> Any:
        choices = {str(choice).casefold(): choice for choice in schema.get("enum", ())}
        if schema.get("type") == "boolean":
            choices = {"yes": True, "no": False}
        hint = "/".join(choices) or schema.get("type", "text or JSON")
        text = self._line(f"{name} [{hint}]", required=required)
        if not text or text.casefold() in choices or schema.get("type") == "string":
            return choices.get(text.casefold(), text or None)
        try:
            return jsontext.decode(text)
        except jsontext.UNREADABLE:
            return text

    def _line(self, prompt: str, *, required: bool) -> str:
        try:
            text = self._ask(f"{printable(prompt)}> ").strip()
        except EOFError:
            text = ""
        if required and not text:
            raise _Later
        return text
