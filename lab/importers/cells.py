"""Gives each column of text one type, and turns its cells into values."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from functools import partial
from typing import Any

from lab.errors import InputError
from lab.importers import dates
from lab.importers.reading import Reading
from lab.importers.sheets import Sheet

_ABSENT = {"na", "n/a", "#n/a", "nan", "null", "none", "nat", "-", "--", "—"}
_TRUTHS = {"true": True, "false": False}
_AN_ID = re.compile(
    r"(?i:(^|[\W_])(id|code|zip|postcode|phone(.?number)?|mobile|tel|resource|version))$"
    r"|[a-z]I[dD]$|(编号|单号|代码|电话|手机号|邮编)$"
)
# An international telephone number, and an IP address.
_NO_NUMBER = re.compile(r"\+\d{10,15}|(?:(?:[01]?\d?\d|2[0-4]\d|25[0-5])\.){3}[12]\d\d")
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?:(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+"
        rf"|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}})(?:[{mark}]\d+)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d{1,3})?",
        re.ASCII,
    )
    for mark, group in ((".", ","), (",", "."))
}
_MAX_DIGITS = 100


class Typing:
    """The decimal mark and the order of dates are settled by the whole file."""

    def __init__(self, sheet: Sheet, columns: Iterable[str], reading: Reading) -> None:
        self._sheet, self._reading = sheet, reading
        self._texts = {name: self._distinct(name) for name in columns}
        self._marks = {name: _marks(name, texts) for name, texts in self._texts.items()}
        self._dates = [
            name
            for name, texts in self._texts.items()
            if texts and not _AN_ID.search(name) and all(map(dates.looks_like_a_date, texts))
        ]

    def date_order(self, *others: tuple[str, list[str]]) -> str | None:
        columns = [*((name, self._texts[name]) for name in self._dates), *others]
        located = (
            (t, partial(self._sheet.place_of, name)) for name, texts in columns for t in texts
        )
        return self._reading.options.date_order or dates.order_in(located)

    def values(self, name: str, order: str | None) -> dict[str, Any]:
        """The value of each text in the column. `N/A` among numbers or dates has none."""
        texts = self._texts[name]
        if texts and all(text.lower() in _TRUTHS for text in texts):
            return {text: _TRUTHS[text.lower()] for text in texts}
        if self._marks[name]:
            mark = self._mark(name)
            return {text: _number(text, mark) for text in texts}
        if name in self._dates:
            locate = partial(self._sheet.place_of, name)
            return {text: dates.read(text, order, locate) for text in texts}
        self._note_strays(name)
        return {text: text for text in self._sheet.cells[name].drop_nulls().unique()}

    def _distinct(self, name: str) -> list[str]:
        texts = self._sheet.cells[name].drop_nulls().unique(maintain_order=True).to_list()
        return [text for text in texts if text.lower() not in _ABSENT]

    def _mark(self, name: str) -> str:
        marks, given = self._marks[name], self._reading.options.decimal
        if given and given not in marks:
            stray = next(t for t in self._texts[name] if not _NUMBERS[given].fullmatch(_plain(t)))
            cause = f"`{stray}` is not a number with the decimal mark `{given}`"
            raise InputError(cause, self._sheet.place_of(name, stray), "check `--decimal`")
        if given or len(marks) == 1:
            return given or marks
        doubtful = [text for text in self._texts[name] if _number(text, ".") != _number(text, ",")]
        shown = {each for each in self._marks.values() if len(each) == 1}
        if doubtful and len(shown) == 1:
            return shown.pop()
        if doubtful and (self._sheet.separator != "," or shown or "," in "".join(doubtful)):
            text = doubtful[0]
            raise InputError(
                f"the number `{text}` is ambiguous: {_number(text, '.')} or {_number(text, ',')}",
                self._sheet.place_of(name, text),
                "name the decimal mark with `--decimal .` or `--decimal ,`",
            )
        return "."

    def _note_strays(self, name: str) -> None:
        """Says why a column that is mostly numbers or dates stays text."""
        texts = self._texts[name]
        if _is_text(name, texts) or any(re.fullmatch(r"0\d+", text) for text in texts):
            return
        amount = re.compile(r"[-+(]?[$€£¥￥]? ?[-+]?[\d.,' ]+ ?[$€£%元)-]?")
        alike = [t for t in texts if amount.fullmatch(_plain(t)) or dates.looks_like_a_date(t)]
        if 2 * len(alike) >= len(texts):
            odd = (t for t in texts if not (_marks("", [t]) or dates.looks_like_a_date(t)))
            stray = next(odd, texts[-1])
            place = self._sheet.place_of(name, stray)
            note = f"read as text, since `{stray}` is not a number or date like the rest"
            self._reading.notes.append(f"{place}: {note}")


def _marks(name: str, texts: list[str]) -> str:
    """The decimal marks under which every text is a number."""
    if _is_text(name, texts):
        return ""
    return "".join(
        mark
        for mark, pattern in _NUMBERS.items()
        if all(len(text) <= _MAX_DIGITS and pattern.fullmatch(_plain(text)) for text in texts)
    )


def _is_text(name: str, texts: list[str]) -> bool:
    return bool(_AN_ID.search(name)) or all(map(_NO_NUMBER.fullmatch, texts))


def _plain(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-")


def _number(text: str, mark: str) -> int | Decimal:
    """Without trailing zeros, which spreadsheets add and drop as they like."""
    digits = re.sub(rf"[^-+\deE{mark}]", "", _plain(text)).replace(mark, ".")
    plain = f"{Decimal(digits):f}"
    plain = plain.rstrip("0").removesuffix(".") if "." in plain else plain
    return Decimal(plain) if "." in plain else int(plain)
