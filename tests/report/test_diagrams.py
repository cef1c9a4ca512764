"""Cases, flows and decision graphs."""

from itertools import combinations, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lab
from lab import report
from tests.conftest import ROOT
from tests.report.kit import CHINESE, parsed, said, text_of
from tests.workbench.shop import case_xml

PLACED = """
<CMMNDI xmlns="http://www.omg.org/spec/CMMN/20151109/CMMNDI"
        xmlns:dc="http://www.omg.org/spec/CMMN/20151109/DC"><CMMNDiagram>
<CMMNShape cmmnElementRef="plan"><dc:Bounds x="0" y="0" width="600" height="400"/></CMMNShape>
<CMMNShape cmmnElementRef="p_a"><dc:Bounds x="400" y="250" width="100" height="80"/></CMMNShape>
<CMMNShape cmmnElementRef="p_b"><dc:Bounds x="{}" y="{}" width="100" height="80"/></CMMNShape>
</CMMNDiagram></CMMNDI></definitions>"""


def case(steps, after, end="</definitions>"):
    xml = case_xml(steps, {}, after, (), {}).replace("</definitions>", end)
    return lab.cmmn.parse(xml.encode(), "case.cmmn")


def boxes(root):
    """The left, top, right and bottom of each task, decision and input, by name."""
    found = {}
    for rect in root.xpath(".//g[not(starts-with(@class, 'case'))]/rect"):
        x, y, width, height = (float(rect.get(name)) for name in ("x", "y", "width", "height"))
        found[rect.getparent().findtext("title")] = (x, y, x + width, y + height)
    return found


def meet(one, other):
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]


def assert_clear(root):
    drawn = list(boxes(root).values())
    assert not any(meet(*pair) for pair in combinations(drawn, 2))
    insides = [(left + 1, top + 1, right - 1, bottom - 1) for left, top, right, bottom in drawn]
    for line in root.xpath(".//polyline"):
        points = [tuple(map(float, point.split(","))) for point in line.get("points").split()]
        for (x, y), (to_x, to_y) in pairwise(points):
            run = (min(x, to_x), min(y, to_y), max(x, to_x), max(y, to_y))
            assert not any(meet(run, inside) for inside in insides)


def words_on(root):
    return {g.findtext("title"): [t.text for t in g.findall("text")] for g in root.iter("g")}


@settings(max_examples=25)
@given(st.lists(st.none() | st.integers(0, 20), min_size=1, max_size=14))
def test_no_box_covers_another_and_no_link_crosses_one(waits_for):
    steps = [f"s{number}" + "长" * (number % 4 * 6) for number in range(len(waits_for))]
    after = {s: steps[w % len(steps)] for s, w in zip(steps, waits_for, strict=True) if w}
    root = parsed(case(steps, after))
    assert set(boxes(root)) == set(steps) and len(root.xpath(".//polyline")) == len(after)
    assert_clear(root)


def test_the_files_own_layout_is_kept_while_it_is_whole_and_clear():
    placed = boxes(parsed(case("ab", {"b": "a"}, PLACED.format(50, 60))))
    assert placed == {"a": (400, 250, 500, 330), "b": (50, 60, 150, 140)}
    for steps, place in (("abc", (50, 60)), ("ab", (420, 260)), ("ab", ("NaN", "left"))):
        root = parsed(case(steps, {"b": "a"}, PLACED.format(*place)))
        assert boxes(root)["a"][2] < boxes(root)["b"][0]
        assert_clear(root)


def test_a_huge_case_is_listed_and_not_drawn():
    root = parsed(case([f"s{number}" for number in range(400)], {}))
    assert not root.xpath(".//svg")
    assert "Left out: the diagram" in text_of(root) and "101 of 401 items" in text_of(root)


def test_counts_and_states_are_written_on_their_items(result):
    counts = words_on(parsed(report.refusals(result)))
    assert counts["draft"][-2:] == ["✕ 4 lost", "✓ 2 caught"]
    assert counts[CHINESE + "!"][-1] == "? 2 unknown at submission"
    task = f"{CHINESE}bad30"
    asked = result.attempts.filter(task=task)["entry"][0]
    states = words_on(parsed(report.states(result, task, at=asked)))
    assert states["lookup"][-1] == "✓ completed" and states["approve"][-1] == "○ available"
    assert states["draft"][-2:] == ["✕ blocked", "● active"]
    assert "blocked" not in said(report.states(result, task, side="baseline"))
    assert "✕ 1,200 refused" in said(report.diagram(result.baseline, refusals={"draft": 1200}))
    with pytest.raises(lab.LabError, match="did you mean `draft`"):
        report.diagram(result.baseline, states={"drafts": "active"})


def test_a_flow_shows_its_order_routes_and_fallbacks():
    flow = lab.Activity.load(ROOT / "datasets/reconciliation/baseline").logic.paradigm
    root = parsed(report.diagram(flow, refusals={"settle": 3}))
    stops = [text_of(stop) for stop in root.xpath(".//ol/li")]
    assert len(stops) == len(flow.groups) and all(name in text_of(root) for name in flow.steps)
    assert "Side by side" in stops[0] and "If it fails" in stops[0]
    assert any("✕ 3 refused" in stop and "Is skipped if" in stop for stop in stops)


def test_a_decision_graph_has_an_arrow_for_each_read():
    model = lab.Activity.load(ROOT / "datasets/airline/candidate").logic.models["rules.dmn"]
    root = parsed(model)
    arrows = {text_of(line) for line in root.xpath(".//polyline")}
    assert {"Trip reads Reservation", "Bags to pay reads Free bags"} <= arrows
    assert set(model.decisions) <= set(boxes(root))
    assert_clear(root)


def test_public_cases_are_drawn_clear(corpora):
    drawn = 0
    for file in sorted((corpora / "cmmn").rglob("*.cmmn*"))[::4]:
        try:
            model = lab.cmmn.load(file)
        except lab.LabError:
            continue
        assert_clear(parsed(model))
        drawn += 1
    assert drawn > 100
