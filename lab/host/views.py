"""View templates: Jinja in a sandbox, whose output may show things and run nothing."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lxml import html

from lab import feel

if TYPE_CHECKING:
    from jinja2 import Environment

    from lab.host.recorder import Recorder

_TAGS = frozenset(
    [
        "a",
        "abbr",
        "article",
        "aside",
        "b",
        "blockquote",
        "br",
        "caption",
        "code",
        "col",
        "colgroup",
        "dd",
        "del",
        "details",
        "div",
        "dl",
        "dt",
        "em",
        "figcaption",
        "figure",
        "footer",
        "h1",
        "h2",
        "h3",
        "h4",
        "h5",
        "h6",
        "header",
        "hr",
        "i",
        "ins",
        "li",
        "main",
        "mark",
        "meter",
        "ol",
        "p",
        "pre",
        "progress",
        "s",
        "section",
        "small",
        "span",
        "strong",
        "sub",
        "summary",
        "sup",
        "table",
        "tbody",
        "td",
        "tfoot",
        "th",
        "thead",
        "time",
        "tr",
        "u",
        "ul",
    ]
)
_ATTRIBUTES = frozenset(
    [
        "class",
        "colspan",
        "datetime",
        "dir",
        "href",
        "id",
        "lang",
        "max",
        "min",
        "open",
        "rowspan",
        "scope",
        "style",
        "title",
        "value",
    ]
)
_FETCHES = re.compile(r"\\|@|(?<!rgb)(?<!rgba)(?<!hsl)(?<!calc)(?<!var)\(", re.IGNORECASE)
_LINK = re.compile(r"#|https?://|mailto:", re.IGNORECASE)
_PAGE = """<!doctype html><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>body { font-family: sans-serif } th { text-align: left; padding-right: 2em }</style>
"""
_OVERVIEW = """<h2>{{ activity }}: {{ task }}</h2>
<table><tr><th>Item</th><th>State</th></tr>
{% for name, state in states.items() %}<tr><td>{{ name }}</td><td>{{ state }}</td></tr>{% endfor %}
</table>
<p>May be asked for: {{ enabled | join(", ") or "nothing" }}</p>
<ul>{% for name, light in lights.items() %}<li>{{ name }}: {{ light }}</li>{% endfor %}</ul>
"""


class Views:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._sources = {"overview": _OVERVIEW.encode()} | {
            name.removeprefix("views/").removesuffix(".html"): data
            for name, data in files.items()
            if name.startswith("views/") and name.endswith(".html")
        }
        self.names = list(self._sources)

    def fault(self, template: str) -> str | None:
        if template in self._sources:
            return None
        return f"there is no view `{template}`; the views are {', '.join(self.names)}"

    def render(self, template: str, frame: Mapping[str, Any]) -> tuple[str, str | None]:
        """The HTML, or why there is none."""
        try:
            text = self._jinja.get_template(template).render(frame)
            page = html.fragment_fromstring(text, create_parent="div")
        except Exception as error:  # a template can raise whatever its expressions do
            return "", f"the view `{template}` cannot be rendered: {error}"
        # What came out is checked, since a template can put a script together from parts.
        for element in list(page.iter()):
            if isinstance(element, html.HtmlComment):
                element.drop_tree()
            elif active := _active(element):
                return "", f"the view `{template}` has {active}; a view shows, and runs nothing"
        return html.tostring(page, encoding="unicode"), None

    @cached_property
    def _jinja(self) -> Environment:
        from jinja2 import FunctionLoader, StrictUndefined
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        return ImmutableSandboxedEnvironment(
            loader=FunctionLoader(lambda name: self._sources[name].decode("utf-8-sig")),
            autoescape=True,
            undefined=StrictUndefined,
            finalize=lambda value: "" if value is None else value,
        )


class FileScreen:
    """A `Screen` that keeps the latest view in an HTML file."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def show(self, task: str, template: str, html: str) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.write_text(_PAGE + html, encoding="utf-8")


def frame_of(recorder: Recorder) -> dict[str, Any]:
    """What a template can read: the task view's names, and where the task stands."""
    run, terms, view = recorder.run, recorder.terms, recorder.view
    assert run is not None and terms is not None
    domains = {name.partition(".")[0] for name in terms.manifest.ledger}
    return {
        "activity": terms.manifest.name,
        "task": recorder.task,
        "states": dict(run.states),
        "enabled": list(run.askable),
        "lights": {name: "red" if against else "green" for name, against in run.lights().items()},
        **{name: feel.to_json(view[name]) for name in ("input", "results", *domains)},
    }


def _active(element: html.HtmlElement) -> str | None:
    if element.tag not in _TAGS:
        return f"a `<{element.tag!s}>`"
    for name, value in ((str(name), str(value)) for name, value in element.items()):
        if name not in _ATTRIBUTES:
            return f"the attribute `{name}`"
        if (name == "href" and not _LINK.match(value)) or (
            name == "style" and _FETCHES.search(value)
        ):
            return f'`{name}="{value}"`'
    return None
