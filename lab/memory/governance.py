"""Governance at record time: credentials are masked, and sensitive fields get pseudonyms."""

from __future__ import annotations

import contextlib
import hmac
import re
import secrets
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from decimal import Context, Decimal
from functools import cached_property, lru_cache
from typing import Any

from lab.errors import UsageError
from lab.memory import credentials, jsontext

MASK = "⟦masked⟧"
"""Stands where a credential stood, alone or inside a longer text."""
PSEUDONYM_PREFIX = "⟦pseudonym:"
"""A pseudonym is this, 24 hexadecimal digits and `⟧`. It too can stand inside a longer text."""

PSEUDONYM = rf"{PSEUDONYM_PREFIX}[0-9a-f]{{24}}⟧"

_HIDDEN = re.compile(f"{MASK}|{PSEUDONYM}")
_TOKEN = re.compile(r"[^\W\u2e80-\uffff]+|\S")
_PHRASE_TOKENS = 16
_QUOTED_FIELD = re.compile(r"""(["'])([^"'\n]{1,80})\1 ?: ?(["'])([^\n]{1,500}?)\3""")
_NUMBER = int | float | Decimal


@dataclass(frozen=True)
class Policy:
    """A dataset's sensitive fields, and the secret behind their pseudonyms."""

    sensitive: tuple[str, ...] = ()
    key: str = field(default="", repr=False)

    def including(self, fields: Iterable[str]) -> Policy:
        """This policy with more sensitive fields. None is ever taken away."""
        fields = [fields] if isinstance(fields, str) else fields
        new = {field_name(name): name for name in fields if field_name(name) not in self.names}
        if "" in new:
            raise UsageError(f"`{new['']}` is not the name of a field")
        if not new:
            return self
        return Policy((*self.sensitive, *new.values()), self.key or secrets.token_hex(32))

    def protector(self) -> Protector:
        """Make one for each task."""
        return Protector(self)

    def pseudonym(self, value: Any) -> str:
        """Equal values, such as 5 and 5.0, get the same one. The text "5" gets another."""
        if isinstance(value, _NUMBER) and not isinstance(value, bool):
            number = Decimal(str(value))
            value = number.normalize(Context(len(number.as_tuple().digits))) if number else 0
        digest = hmac.digest(self.key.encode(), jsontext.encode(value).encode(), "sha256")
        return f"{PSEUDONYM_PREFIX}{digest[:12].hex()}⟧"

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(map(field_name, self.sensitive))

    @cached_property
    def hint(self) -> re.Pattern[str]:
        """Matches the lower-case JSON text of anything that this policy would change."""
        spellings = ("[_ -]*".join(map(_literal, name)) for name in sorted(self.names))
        return re.compile("|".join((credentials.HINT, *spellings)))


@lru_cache(maxsize=4096)
def field_name(name: str) -> str:
    """`customer.E-Mail` and `email` are one field. `concept:name` is not `name`, though."""
    return re.sub(r"[_ -]+", "", name.rpartition(".")[2].removeprefix("case:")).lower()


class Protector:
    """Governs one task's values. It remembers what it hid, and hides it wherever it recurs."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._hidden: dict[str, str] = {}
        self._needles: dict[str, str] = {}
        self.fields: set[str] = set()
        """The sensitive fields that it has met."""

    def value(self, value: Any) -> tuple[Any, bool]:
        """The governed value, and whether anything in it was hidden."""
        text = jsontext.encode(value)
        governed = self.text(text)
        return (value, False) if governed is text else (jsontext.decode(governed), True)

    def text(self, text: str) -> str:
        """The same for compact JSON text. It is the same object if there was nothing to hide."""
        return self.hide_recurrences(self.hide_fields(text))

    def hide_fields(self, text: str) -> str:
        if not self._policy.hint.search(text.lower()):
            return text
        value = jsontext.decode(text)
        governed = self._walk(value, "", False)
        return text if governed == value else jsontext.encode(governed)

    def hide_recurrences(self, text: str) -> str:
        if not self._needles:
            return text
        lower = text.lower()
        present = [clear for clear, needle in self._needles.items() if needle in lower]
        if not present:
            return text
        value = jsontext.decode(text)
        governed = self._scrub(value, present, top=True)
        return text if governed == value else jsontext.encode(governed)

    def recognise(self, text: str, known: Collection[str]) -> None:
        """Remembers each phrase in the JSON text whose pseudonym is among those known."""
        text = _HIDDEN.sub(" ", text).replace("\\n", " ")
        spans = [token.span() for token in _TOKEN.finditer(text)]
        phrases = {
            text[start:end]
            for at, (start, _) in enumerate(spans)
            for _, end in spans[at : at + _PHRASE_TOKENS]
        }
        for phrase in phrases:
            for value in (
                (phrase, int(phrase)) if phrase.isdecimal() and len(phrase) < 40 else (phrase,)
            ):
                if self._policy.pseudonym(value) in known:
                    self._pseudonym(value)

    def remembers(self) -> bool:
        return bool(self._hidden)

    def has_hidden(self, text: str | None) -> bool:
        return text in self._hidden

    def _walk(self, value: Any, name: str, sensitive: bool) -> Any:
        if isinstance(value, dict):
            return self._walk_fields(value, name, sensitive)
        if isinstance(value, list):
            names = (credentials.field_at(index, value, name) for index in range(len(value)))
            return [self._walk(*pair, sensitive) for pair in zip(value, names, strict=True)]
        if value is None or (isinstance(value, str) and _HIDDEN.fullmatch(value)):
            return value
        if credentials.is_credential(name, value):
            if isinstance(value, str):
                credentials.replace_in_text(value, self._mask)  # the token of `Bearer …` recurs
            return self._mask(str(value))
        if sensitive:
            return self._pseudonym(value)
        if isinstance(value, str) and self._policy.hint.search(value.lower() + " "):
            return self._walk_text(value)
        return value

    def _walk_text(self, text: str) -> str:
        if text.lstrip().startswith(("{", "[", '"')):  # JSON inside JSON, whose escapes hide names
            with contextlib.suppress(*jsontext.UNREADABLE):
                inner = jsontext.decode(text)
                governed = self._walk(inner, "", False)
                return text if governed == inner else jsontext.encode(governed)
        text = credentials.replace_in_text(text, self._mask)
        return _QUOTED_FIELD.sub(self._quoted_field, text) if self._policy.names else text

    def _walk_fields(self, value: dict[str, Any], name: str, sensitive: bool) -> dict[str, Any]:
        governed: dict[str, Any] = {}
        for key, item in value.items():
            own = credentials.field_of(key, value, name)
            declared = self._declared(key) or self._declared(own)
            shown = credentials.replace_in_text(key, self._mask) if len(key) >= 20 else key
            shown += f" {len(governed)}" if shown in governed else ""
            governed[shown] = self._walk(item, own, sensitive or declared)
        return governed

    def _declared(self, name: str) -> bool:
        if declared := field_name(name) in self._policy.names:
            self.fields.add(field_name(name))
        return declared

    def _quoted_field(self, match: re.Match[str]) -> str:
        if not self._declared(match[2]) or _HIDDEN.fullmatch(match[4]):
            return match[0]
        return match[0][: match.start(4) - match.start()] + self._pseudonym(match[4]) + match[3]

    def _mask(self, secret: str) -> str:
        if len(secret) >= 4:
            self._remember(secret, MASK)
        return MASK

    def _pseudonym(self, value: Any) -> str:
        pseudonym, text = self._policy.pseudonym(value), str(value).strip()
        # Shorter values recur by chance, and hiding those would only blind the rules.
        if not isinstance(value, bool) and len(text) >= (4 if text[:1] in "-0123456789" else 2):
            self._remember(text, pseudonym)
        return pseudonym

    def _remember(self, clear: str, stand_in: str) -> None:
        self._hidden[clear] = stand_in
        self._needles[clear] = jsontext.encode(clear)[1:-1].lower()

    def _scrub(self, value: Any, present: list[str], top: bool = False) -> Any:
        if isinstance(value, dict):
            return {
                key if top else self._scrub(key, present): self._scrub(item, present)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._scrub(item, present) for item in value]
        if str(value) in self._hidden and value is not None and not isinstance(value, bool):
            return MASK if self._hidden[str(value)] == MASK else self._policy.pseudonym(value)
        if isinstance(value, str):
            lower = value.lower()
            if inside := tuple(clear for clear in present if clear.lower() in lower):
                return _mentions(inside).sub(lambda match: self._mention(match, inside), value)
        return value

    def _mention(self, match: re.Match[str], inside: tuple[str, ...]) -> str:
        if match.lastgroup is None:
            return match[0]
        stand_in = self._hidden[inside[int(match.lastgroup[1:])]]
        if stand_in == MASK or match[0] in self._hidden:
            return self._hidden.get(match[0], MASK)
        return self._policy.pseudonym(match[0])


@lru_cache(maxsize=256)
def _mentions(values: tuple[str, ...]) -> re.Pattern[str]:
    """Each value as a whole word, longest first. What is hidden already matches as no group."""
    patterns = [_HIDDEN.pattern]
    for index, value in sorted(enumerate(values), key=lambda pair: -len(pair[1])):
        pattern = f"(?i:{re.escape(value)})" if len(value) >= 4 else re.escape(value)
        if len(value) < 12 and value.isascii():
            pattern = rf"(?<![A-Za-z0-9_]){pattern}(?![A-Za-z0-9_])"
        patterns.append(f"(?P<v{index}>{pattern})")
    return re.compile("|".join(patterns))


def _literal(character: str) -> str:
    """In a pattern that Python and Polars read alike, and that JSON's escapes do not defeat."""
    return character if character.isalnum() else ".{1,2}"
