"""The words, signs and formats that all views and files share."""

from __future__ import annotations

import re
from datetime import UTC, datetime

from markupsafe import Markup

from lab.text import clipped

TEXT_LIMIT = 500
_CODE_SPAN = re.compile(r"`([^`]+)`")

ANSWERS = {
    "pass": ("Yes", "History shows no harm from this candidate."),
    "fail": ("No", "This candidate must not ship."),
    "inconclusive": ("Not yet", "History cannot show that this candidate is safe."),
}
GLYPHS = {"good": "✓", "bad": "✕", "doubt": "?", "plain": "○", "note": "●"}
"""Each tone has a sign, so that colour is never the only signal."""
MEANINGS = {
    "kept": "both models let it through",
    "regained": "only the baseline objects",
    "lost": "the candidate newly objects",
    "caught": "only the candidate blocks it",
    "missed": "neither model blocks it",
    "reopened": "only the baseline blocks it",
    "loosened": "the candidate allows what was refused",
    "inherited": "the baseline objects too",
    "unknown": "history cannot say",
}
_TONES = {
    word: tone
    for tone, words in {
        "good": "pass kept regained caught exercised settled win live released recommended fixed",
        "bad": "fail lost reopened blocked diverged rejected refused failure failed broke",
        "doubt": "inconclusive unknown loosened unblocked undecided unreached unhit unjudged "
        "lapsed stale uncertain error ungraded",
        "note": "accepted replaying candidate",
    }.items()
    for word in words.split()
}


def tone(word: object) -> str:
    return _TONES.get(str(word), "plain")


def clip(text: object, width: int = TEXT_LIMIT) -> str:
    return clipped(str(text), width)


def number(value: float) -> str:
    return f"{value:,}"


def percent(share: float | None) -> str:
    """Never rounds to none or to all."""
    if share is None:
        return "–"
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


def when(time: datetime | None) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if time else "–"


def clock(time: datetime) -> str:
    return f"{time.astimezone(UTC):%H:%M:%S}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def prose(text: object, width: int = TEXT_LIMIT) -> Markup:
    """One of the lab's messages, with the names that it puts in backticks set as code."""
    parts = _CODE_SPAN.split(clip(text, width))
    return Markup("").join(
        Markup("<code>{}</code>").format(part) if index % 2 else part
        for index, part in enumerate(parts)
    )
