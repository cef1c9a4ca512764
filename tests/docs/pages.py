"""The manual as data: its pages, and their code, links and headings."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parent.parent.parent
MANUAL = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
PAGES = [
    *MANUAL,
    "CHANGELOG.md",
    *sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("datasets/*/README.md")),
]
# What the pages mean where they speak of a refund desk.
REFUND = ROOT / "tests" / "activity" / "refund"
REFUND_CASE = ROOT / "tests" / "cmmn" / "scenarios" / "refund.cmmn"


class Block(NamedTuple):
    page: str
    line: int
    language: str
    text: str

    @property
    def place(self):
        return f"{self.page}:{self.line}"


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse(text_of(page))


def _inline(page, *types):
    return [child for t in _tokens(page) for child in t.children or () if child.type in types]


def blocks(page, *languages):
    fences = (token for token in _tokens(page) if token.type == "fence")
    found = (Block(page, fence.map[0] + 1, fence.info, fence.content) for fence in fences)
    return [block for block in found if not languages or block.language in languages]


def spans(page):
    """The code that stands in prose and in tables."""
    return [token.content for token in _inline(page, "code_inline")]


def links(page):
    return [t.attrGet("href") or t.attrGet("src") for t in _inline(page, "link_open", "image")]


def anchors(page):
    """Those that GitHub gives the headings."""
    tokens = _tokens(page)
    titles = (tokens[n + 1].content for n, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
