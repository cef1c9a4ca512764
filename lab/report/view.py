"""A view: HTML from an autoescaping template, with no script and nothing to fetch."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from lab.files import FilePath
from lab.report import wording
from lab.text import counted

TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True, slots=True, repr=False)
class View:
    """Shows itself in a notebook. In a Jinja template it stands for its `body`."""

    title: str
    body: Markup
    """Without the stylesheet. It must stand in an element of the class `lab`."""

    @property
    def html(self) -> str:
        """A fragment that brings its own style."""
        return markup("fragment.html", body=self.body, style=stylesheet())

    def save(self, path: FilePath) -> None:
        """Writes it as a page that needs no other file."""
        Path(path).write_text(page(self.title, self.body), encoding="utf-8")

    def __html__(self) -> Markup:
        return self.body

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return f"<View: {self.title}>"


def render(template: str, title: str, /, **values: Any) -> View:
    return View(title, markup(template, title=title, **values))


def joined(title: str, *views: View) -> View:
    return View(title, Markup("").join(views))


def markup(template: str, /, **values: Any) -> Markup:
    return Markup(_environment().get_template(template).render(values))


def page(title: str, body: Markup) -> str:
    return markup("page.html", title=title, body=body, style=stylesheet())


@cache
def stylesheet() -> Markup:
    sheets = (sheet.read_text(encoding="utf-8") for sheet in sorted(TEMPLATES.glob("*.css")))
    return Markup(" ".join(" ".join(sheets).split()))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        clip=wording.clip,
        clock=wording.clock,
        counted=counted,
        number=wording.number,
        percent=wording.percent,
        prose=wording.prose,
        sentence=wording.sentence,
        when=wording.when,
        tone=wording.tone,
    )
    environment.globals.update(GLYPHS=wording.GLYPHS, MEANINGS=wording.MEANINGS)
    return environment
