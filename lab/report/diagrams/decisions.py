"""A decision graph: what each decision reads."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from lab import dmn, feel
from lab.report import tables
from lab.report.diagrams.drawing import MOST_BOXES, MOST_LINKS, Mark, Shape, svg
from lab.report.diagrams.layers import threaded
from lab.report.diagrams.routing import Port
from lab.report.diagrams.shapes import Line, extent, wrapped
from lab.report.view import View, render

_TABLES = 20
_INPUTS = 12
"""With more links from inputs than this, each decision names its inputs instead."""


def model_graph(model: dmn.Model) -> View:
    return graph(model.decisions, model.name or "Decisions")


def graph(decisions: Mapping[str, dmn.Decision], title: str = "Decisions") -> View:
    """The graph, and then the tables. A knowledge model is part of the decisions that call it."""
    reads = {
        name: sorted({path[0] for path in decision.reads} - {feel.NOW})
        for name, decision in decisions.items()
    }
    links = sum(root in decisions for roots in reads.values() for root in roots)
    is_drawn = 0 < len(decisions) <= MOST_BOXES and links <= MOST_LINKS
    every = list(dict.fromkeys(t for decision in decisions.values() for t in decision.tables))
    return render(
        "decisions.html",
        title,
        drawing=_drawing(reads, decisions) if is_drawn else None,
        reads=list(reads.items()),
        tables=[tables.table(table, limit=50) for table in every[:_TABLES]],
        all_tables=len(every),
    )


def _drawing(reads: Mapping[str, list[str]], decisions: Mapping[str, dmn.Decision]) -> str:
    is_crowded = sum(root not in decisions for roots in reads.values() for root in roots) > _INPUTS
    drawn = {
        name: [root for root in roots if root in decisions or not is_crowded]
        for name, roots in reads.items()
    }
    names = list(dict.fromkeys([*(root for roots in drawn.values() for root in roots), *drawn]))
    texts = [
        wrapped(_text(n, decisions.get(n), [r for r in reads.get(n, ()) if r not in drawn[n]]), 140)
        for n in names
    ]
    links = [(names.index(root), names.index(name)) for name in drawn for root in drawn[name]]
    width = max(extent(text)[0] for text in texts) + 24
    boxes, paths = threaded([(width, extent(text)[1] + 18) for text in texts], links)
    shapes = [
        Shape("decision" if name in decisions else "input", box, text, box, name)
        for name, box, text in zip(names, boxes, texts, strict=True)
    ]
    titles = [f"{names[target]} reads {names[source]}" for source, target in links]
    arrows = [Mark("arrow", Port(*path[-1], (-1, 0))) for path in paths]
    return svg("The decision graph", shapes, list(zip(paths, titles, strict=True)), arrows)


def _text(name: str, decision: dmn.Decision | None, inputs: list[str]) -> Iterator[Line]:
    """`inputs` are those that have no box of their own."""
    yield Line(name)
    if decision is None or decision.tables:
        yield Line("decision table" if decision else "input data", "small")
    if inputs:
        yield Line(f"reads {', '.join(inputs)}", "small")
