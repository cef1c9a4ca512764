"""Dates and times as people write them. One that could be read two ways is refused."""

from __future__ import annotations

import contextlib
import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from lab.errors import InputError, Place, UsageError

_MONTHS = "january february march april may june july august september october november december"
_MONTH_OF = {m[:n]: at for at, m in enumerate(_MONTHS.split(), 1) for n in (3, 4, 9)}
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_WRITTEN = re.compile(
    r"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?
    (?P<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/.年]\s*|\s+)
    (?P<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?(?:\.?[-/.,月]\s*|\s+)
    (?P<c>\d{1,4})[日号.]?
    (?:(?:t|,?\s+(?:at\s+)?|(?<=日))(?P<before>上午|下午)?\s*
      (?P<hour>\d{1,2})[:时点](?P<minute>\d{1,2})分?
      (?::?(?P<second>\d{1,2})(?:[.,](?P<fraction>\d+))?秒?)?
      \s*(?P<half>[ap]\.?m\.?)?
      \s*(?P<utc>z|utc|gmt)?\s*(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?
    )?""",
    re.VERBOSE,
)

Locate = Callable[[str], Place]


def zone_of(name: str | None) -> tzinfo:
    try:
        if name and name[0] in "+-":
            return time.fromisoformat(f"00:00{name}").tzinfo or UTC
        return ZoneInfo(name) if name else UTC
    except (KeyError, ValueError, OSError):
        help = "write it as in Asia/Shanghai or +08:00"
        raise UsageError(f"unknown time zone `{name}`", help=help) from None


def looks_like_a_date(text: str) -> bool:
    match = _match(text)
    if match is None:
        return False
    # `1.2.3` and `10-20-30` are versions and codes, unless a time or a full year says otherwise.
    parts = (match["a"], match["b"], match["c"])
    if any(part.isalpha() for part in parts):
        return any(part in _MONTH_OF for part in parts)
    has_year = any(re.fullmatch(r"(19|20)\d\d", part) for part in parts)
    return has_year or bool(match["hour"]) or bool(re.fullmatch(r"\d\d?/\d\d?/\d\d", text))


def order_in(texts: Iterable[tuple[str, Locate]]) -> str | None:
    """Whether a file's dates put the day or the month first, where one of them shows it."""
    shown: dict[str, str] = {}
    for text, locate in texts:
        match = None if _ISO.match(text) else _match(text)
        if match and (match["a"] + match["b"]).isdecimal() and len(match["c"]) == 4:
            first, second = int(match["a"]), int(match["b"])
            if min(first, second) <= 12 < max(first, second):
                shown.setdefault("dmy" if first > 12 else "mdy", text)
            if len(shown) == 2:
                cause = f"`{shown['dmy']}` puts the day first, but `{shown['mdy']}` the month"
                raise InputError(cause, locate(text), "write every date one way, as in 2024-05-15")
    return next(iter(shown), None)


def read(text: str, order: str | None, locate: Locate) -> datetime | date:
    """A date, or a time that has a zone only if it was written with one."""
    try:
        if _ISO.match(text) and text[10:].lstrip("T ").replace(":", "").isdecimal():
            with contextlib.suppress(ValueError):  # the usual case, many times quicker
                return datetime.fromisoformat(text)
        if match := _match(text):
            return _assemble(match, order, text, locate)
        if re.fullmatch(r"1\d{9}(\.\d+|(\d{3}){0,3})", text):  # Unix time, in any unit
            micro = int(text.replace(".", "").ljust(16, "0")[:16])
            return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=micro)
        if re.fullmatch(r"(19|20)\d{12}", text):
            return datetime.fromisoformat(f"{text[:8]}T{text[8:]}")
        return datetime.fromisoformat(text)
    except (ValueError, KeyError, OverflowError):
        raise not_a_date(text, locate(text)) from None


def not_a_date(text: str, place: Place) -> InputError:
    help = "write it as in 2024-05-15 15:00:00, with an offset such as +08:00 if it has a zone"
    return InputError(f"`{text}` is not a date or time", place, help)


def instant(value: datetime | date, zone: tzinfo) -> datetime:
    moment = value if isinstance(value, datetime) else datetime.combine(value, time.min)
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _match(text: str) -> re.Match[str] | None:
    return _WRITTEN.fullmatch(unicodedata.normalize("NFKC", text).lower())


def _assemble(
    match: re.Match[str], order: str | None, text: str, locate: Locate
) -> datetime | date:
    a, b, c = match["a"], match["b"], match["c"]
    if len(a) == 4 and a.isdecimal():
        order = "ymd"
    elif a.isalpha() or b.isalpha():
        order = "mdy" if a.isalpha() else "ymd" if order == "ymd" and len(c) < 4 else "dmy"
    elif order is None and not (len(c) == 4 and int(a) == int(b)):
        doubt = "the day or the month first" if len(c) == 4 else "the day, month or year first"
        raise InputError(
            f"the date `{text}` is ambiguous: it could have {doubt}",
            locate(text),
            "say which with `--date-order dmy`, `mdy` or `ymd`",
        )
    parts = dict(zip(order or "dmy", (a, b, c), strict=True))
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year += 1900 if year >= 69 else 2000  # as POSIX has it
    elif len(parts["y"]) != 4:
        raise ValueError(year)
    month = int(parts["m"]) if parts["m"].isdecimal() else _MONTH_OF[parts["m"]]
    day = date(year, month, int(parts["d"]))
    return datetime.combine(day, _clock(match)) if match["hour"] else day


def _clock(match: re.Match[str]) -> time:
    hour = int(match["hour"])
    if half := match["half"] or match["before"]:
        afternoon = half[0] in "p下"
        if hour > 12 and not afternoon:
            raise ValueError(hour)
        hour = hour % 12 + 12 * afternoon
    zone = UTC if match["utc"] else None
    if match["sign"]:
        offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
        zone = timezone(-offset if match["sign"] == "-" else offset)
    micro = int((match["fraction"] or "")[:6].ljust(6, "0"))
    return time(hour, int(match["minute"]), int(match["second"] or 0), micro, zone)
