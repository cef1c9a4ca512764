"""Text for people to read: counts, excerpts, and users' words made safe for a terminal."""

from collections.abc import Iterable


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def first_few(names: Iterable[str], shown: int = 3) -> str:
    listed = list(names)
    left = len(listed) - shown
    return ", ".join(listed[:shown]) + f" and {left:,} more" * (left > 0)


def clipped(text: str, width: int = 120) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def one_line(text: str) -> str:
    return " ".join(text.split())


def printable(text: str) -> str:
    """Users' text cannot move the cursor or fake a line."""
    return "".join(c if c.isprintable() or c == "\u3000" else repr(c)[1:-1] for c in text)
