"""Tells the values that a rule may name from ids, people and prose, and writes FEEL names."""

from __future__ import annotations

import re
from functools import lru_cache

from lab import feel
from lab.errors import ExpressionError

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ID_WORD = re.compile("ids?|[ug]uid|key|ref|reference|number|no|nr|num|sku|token|hash|serial|index")
_PERSON_OR_PROSE_WORD = re.compile(
    "(first|last|user|sur)?names?|user|resource|author|owner|assignee|by|who|person|e?mail|phone"
    "|mobile|address|street|city|zip|postcode|dob|birth(day)?"
    "|message|comment|note|summary|description|text|thought|title"
)
_LOOKUP = re.compile("get|list|search|find|look(up)?|fetch|read|query|check|view|calculate|think")
_CHINESE_LOOKUP = "查", "搜索", "获取", "读取", "计算"
_CHINESE_ID = re.compile("号$|编码|标识")
_CHINESE_PERSON_OR_PROSE = re.compile(
    "名$|名称|名字|人$|员$|电话|手机|邮箱|地址|备注|说明|描述|留言"
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:$|[T ]\d\d:)")
_CODE = re.compile(r"(?=.*\d)\S{5,}|\S+@\S+")
_SERIAL = re.compile(r"\S+@\S+|(?a:[\w.:-]*\d[\w:-]*|\b[A-Z]{6,}\b)")


def _last_word(field: str) -> str:
    words = _WORDS.findall(field)
    return str(words[-1]).lower() if words else ""


@lru_cache(maxsize=4096)
def names_an_id(field: str) -> bool:
    return bool(_ID_WORD.fullmatch(_last_word(field)) or _CHINESE_ID.search(field))


@lru_cache(maxsize=4096)
def is_private(field: str) -> bool:
    """Whether a field by this name holds what no rule should quote or put a threshold on."""
    return (
        names_an_id(field)
        or bool(_PERSON_OR_PROSE_WORD.fullmatch(_last_word(field)))
        or bool(_CHINESE_PERSON_OR_PROSE.search(field))
    )


def is_date(text: str) -> bool:
    return bool(_DATE.match(text))


@lru_cache(maxsize=65536)
def looks_like_an_id(text: str) -> bool:
    return bool(_CODE.fullmatch(text)) and not is_date(text)


def is_identifier(field: str, value: object) -> bool:
    if isinstance(value, feel.Opaque):
        return value.token is not None
    if isinstance(value, str):
        return names_an_id(field) or looks_like_an_id(value)
    return type(value) is int and names_an_id(field)


def is_term(text: str) -> bool:
    """Whether it could be one of a few fixed words, such as a status."""
    return len(text) <= 40 and text.count(" ") < 5 and not (looks_like_an_id(text) or is_date(text))


@lru_cache(maxsize=4096)
def name(field: str) -> str:
    """The field as FEEL reads it, in backticks if it needs them."""
    if field.isidentifier():
        try:
            if feel.parse(field, names=[]).reads == {(field,)}:
                return field
        except ExpressionError:
            pass
    return f"`{field}`"


def names_a_lookup(step: str) -> bool:
    """A guess, for traces that do not say which of their tools write."""
    first = (_WORDS.findall(step) or [""])[0].lower()
    return bool(_LOOKUP.fullmatch(first)) or step.startswith(_CHINESE_LOOKUP)


def without_ids(text: str) -> str:
    """A message as it would read for any task."""
    return _SERIAL.sub("_", text)
