"""The report and the views in headless Chromium."""

import lab
from lab import report
from lab.report.view import joined
from tests.conftest import ROOT
from tests.report import kit

# Each text that passes the edge of its cell, card or shape, or that lies on another.
MISPLACED = """() => {
  document.querySelectorAll("details").forEach(fold => fold.open = true);
  const found = [], edges = element => element.getBoundingClientRect();
  for (const element of document.querySelectorAll(".lab, td, th, .card, .answer"))
    if (element.scrollWidth > element.clientWidth + 1) found.push(element.innerText.slice(0, 80));
  for (const svg of document.querySelectorAll("svg")) {
    const texts = [...svg.querySelectorAll("text")];
    texts.forEach((text, index) => {
      const own = edges(text), frame = edges(text.parentNode.querySelector("rect.body") || svg);
      const covers = other => own.left < other.right && other.left < own.right
        && own.top + 5 < other.bottom && other.top + 5 < own.bottom;
      const sticksOut = own.left < frame.left || own.right > frame.right
        || own.bottom > frame.bottom;
      if (sticksOut || texts.slice(0, index).map(edges).some(covers)) found.push(text.textContent);
    });
  }
  return found;
}"""


def test_the_report_opens_offline_and_answers_on_its_first_screen(package, visit):
    seen = visit(package / "report.html")
    page = seen.page
    assert seen.requests == [page.url] and seen.errors == []
    assert page.title().startswith("FAIL") and kit.MARKUP in page.inner_text("h1")
    answer = page.locator(".answer")
    assert "must not ship" in answer.inner_text() and "It loses 3 wins" in answer.inner_text()
    assert answer.bounding_box()["y"] + answer.bounding_box()["height"] < 720
    page.get_by_text("Changed lines of rules.dmn").click()
    assert page.locator(".plus:visible").count() > 0
    assert page.evaluate(MISPLACED) == [] and seen.requests == [page.url] and seen.errors == []


def test_nothing_overlaps_or_is_cut_off(gallery, result, visit, tmp_path):
    examples = ("quotation", "airline", "reconciliation")
    things = [
        *gallery.values(),
        *(result, result.candidate, report.states(result, f"{kit.CHINESE}bad30")),
        *(lab.Activity.load(ROOT / "datasets" / name / "candidate") for name in examples),
    ]
    joined("Every view", *map(report.show, things)).save(tmp_path / "views.html")
    seen = visit(tmp_path / "views.html")
    assert seen.page.locator("svg text").count() > 100
    assert seen.page.evaluate(MISPLACED) == []
    assert seen.requests == [seen.page.url] and seen.errors == []
