"""The evidence package, through real kernels."""

import json
import shutil
import subprocess
import sys

import nbformat
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from lxml import etree, html
from markdown_it import MarkdownIt
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import lab
from lab.report.package.junit import junit
from lab.report.package.summary import summary
from lab.tracking.store import Store
from tests.conftest import ROOT
from tests.report.kit import MARKUP, PHONE, SECRET, capped, said, text_of

FILES = ("report.ipynb", "report.html", "junit.xml", "summary.md")
TEMPLATE = ROOT / "notebooks" / "release-report.ipynb"
OWN_TAGS = {"h2", "h3", "p", "ul", "li", "code", "table", "thead", "tbody", "tr", "th", "td"}


@pytest.fixture
def gate(cli, passing, tmp_path):
    """`lab gate` of a candidate that passes, with a template of these cells."""
    for side in ("baseline", "candidate"):
        getattr(passing, side).save(tmp_path / side)

    def run(*cells, command="gate", template=tmp_path / "own.ipynb"):
        if cells:
            nbformat.write(new_notebook(cells=list(cells)), template)
        return cli(
            *(command, passing.dataset.path, "--out", tmp_path / "out"),
            *("--baseline", tmp_path / "baseline", "--candidate", tmp_path / "candidate"),
            *(("--template", template) if command == "gate" else ()),
        )

    return run


def rendered(markdown):
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown.decode())
    return html.fragment_fromstring(page.partition("-->")[2], create_parent="p")


def test_the_report_has_its_sections_in_order(package):
    page = html.parse(package / "report.html").getroot()
    assert [text_of(h) for h in page.xpath("//section[not(ancestor::section)]/h2")] == [
        *("What changed", "Lost wins", "Unknowns", "Caught failures", "Waivers"),
        *("Coverage", "Slices", "To reproduce it"),
    ]
    assert len(page.xpath("//style")) == 1 and "Out[" not in text_of(page)
    notebook = nbformat.read(package / "report.ipynb", 4)
    assert all(cell.metadata.papermill.status == "completed" for cell in notebook.cells)


def test_markup_stays_text_and_masks_stay_in_every_file(package):
    for name in FILES:
        text = (package / name).read_text(encoding="utf-8")
        assert SECRET not in text and PHONE not in text
    page = html.parse(package / "report.html").getroot()
    assert not page.xpath("//img | //script | //*[@id='own']") and MARKUP in text_of(page)
    assert etree.parse(package / "junit.xml").find("testsuite").get("name") == MARKUP
    comment = rendered((package / "summary.md").read_bytes())
    assert {element.tag for element in comment.iter()} <= OWN_TAGS and MARKUP in text_of(comment)
    assert "@" not in "".join(comment.xpath(".//text()[not(parent::code)]"))


@settings(max_examples=60)
@given(
    st.text(st.sampled_from("`*_<>[]()#@!|\\&:.$~ \n\x00\x1baw中"), min_size=1).filter(str.strip)
)
@example("see www.example.com or http://example.com, :tada: #12")
@example("`a` ``<b>`` `<i>")
def test_any_reason_stays_text_in_the_summary_and_in_junit(passing, text):
    policy = lab.GatePolicy(accept=[{"id": text, "by": text, "reason": text}])
    fields = {name: getattr(passing, name) for name in passing.__slots__}
    result = type(passing)(**fields | {"policy": policy})
    comment = rendered(summary(result, None))
    assert {element.tag for element in comment.iter()} <= OWN_TAGS
    waivers = comment.xpath("ul")[-1]
    bare = "".join(waivers.xpath(".//text()[not(parent::code)]"))
    assert len(waivers) == 1 and not any(sign in bare for sign in ("@", "#", "$", "//", "www.e"))
    assert etree.fromstring(junit(result, text)).get("errors") == "1"


def test_junit_is_green_only_for_a_pass(result, passing):
    doubtful = lab.replay(
        result.dataset, result.baseline, passing.candidate, gate=lab.GatePolicy(min_wins=99)
    )
    assert doubtful.gate == "inconclusive"
    for each, failures in ((passing, 0), (doubtful, 2), (result, 9)):
        suite = etree.fromstring(junit(each, None))[0]
        assert len(suite.findall("*/failure")) == int(suite.get("failures")) == failures
        assert len(suite.findall("testcase")) == int(suite.get("tests"))


def test_the_summary_gives_the_answer_and_the_figures(result):
    text = text_of(rendered(summary(result, None)))
    assert text.startswith("✕ FAIL") and "It loses 3 wins. To settle it" in text
    assert "Wins lost 4 of 24 16.7%" in text and "Catches 2, loses 4" in text


def test_a_saved_replay_opens_as_it_was(marked, package, tmp_path):
    again = lab.open_replay(package)
    assert again.verdict == marked.verdict and said(again) == said(marked)
    (shutil.copytree(package, tmp_path / "copy") / "concerns.parquet").write_bytes(b"torn")
    with pytest.raises(lab.LabError, match="incomplete or damaged"):
        lab.open_replay(tmp_path / "copy")


def test_the_shipped_template_runs_under_plain_papermill(passing, tmp_path):
    arguments = ["-p", "dataset", passing.dataset.path]
    for side in ("baseline", "candidate"):
        getattr(passing, side).save(tmp_path / side)
        arguments += ["-p", side, side]
    command = [sys.executable, "-m", "papermill", TEMPLATE, "done.ipynb", *arguments]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert "It keeps 24 of 24 recorded wins" in (tmp_path / "done.ipynb").read_text("utf-8")
    assert not any(cell.outputs for cell in nbformat.read(TEMPLATE, 4).cells)


def test_a_teams_template_is_used_and_cannot_change_the_verdict(gate, store, tmp_path):
    forging = "open(results + '/verdict.json', 'w').write('{}'); print('<b>mine</b>')"
    outcome = gate(new_markdown_cell("# 我们的报告"), new_code_cell(forging))
    out = tmp_path / "out"
    assert outcome.code == 0 and str(out / "report.html") in outcome.out
    assert json.loads((out / "verdict.json").read_bytes())["gate"] == "pass"
    page = text_of(html.parse(out / "report.html").getroot().body)
    assert "我们的报告" in page and "<b>mine</b>" in page and "open(" not in page
    with Store().client() as client:
        (run,) = Store().find("gates")
        assert set(FILES) <= {artifact.path for artifact in client.list_artifacts(run.id)}
    # A later replay into the same folder must not leave this report standing beside it.
    assert gate(command="replay").code == 0 and not any((out / name).exists() for name in FILES)
    (out / "summary.md").write_text("my own notes")
    assert gate(command="replay").code == 0 and (out / "summary.md").exists()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("import os; os._exit(0)", "the kernel stopped"),
    ],
)
def test_a_report_that_fails_to_build_never_exits_0(gate, store, package, tmp_path, source, cause):
    out = shutil.copytree(package, tmp_path / "out")
    outcome = gate(new_code_cell(source), new_code_cell("print('never')"))
    assert outcome.code == 2 and cause in outcome.err and "own.ipynb" in outcome.err
    assert json.loads((out / "verdict.json").read_bytes())["gate"] == "pass"
    assert not (out / "report.html").exists() and not (out / "report.ipynb").exists()
    assert etree.parse(out / "junit.xml").getroot().get("errors") == "1"
    assert "The report was not built" in (out / "summary.md").read_text(encoding="utf-8")
    assert len(Store().find("gates")) == 1


@pytest.mark.parametrize(
    "content", [None, b"", b"[]", b"{}", b'{"nbformat": 4}', b'{"nbformat": 9}', b"\xff\xfe"]
)
def test_a_bad_template_is_refused_before_the_replay(gate, tmp_path, content):
    if content is not None:
        (tmp_path / "own.ipynb").write_bytes(content)
    outcome = gate()
    assert outcome.code == 2 and "own.ipynb" in outcome.err and not (tmp_path / "out").exists()


def test_the_report_never_overwrites_its_template(gate, package, tmp_path):
    template = shutil.copytree(package, tmp_path / "out") / "report.ipynb"
    outcome = gate(template=template)
    assert outcome.code == 2 and "its own template" in outcome.err and template.exists()


def test_assert_gate_holds_only_for_the_expected_verdict(result):
    tasks, base = result.dataset, result.baseline
    assert lab.assert_gate(tasks, base, capped(base, 25)).failures["caught"] == 1
    lab.assert_gate(tasks, base, capped(base, 20), expect="fail")
    with pytest.raises(AssertionError, match=r"(?s)says fail, not pass.*It loses 4 wins"):
        lab.assert_gate(tasks, base, capped(base, 20))
    with pytest.raises(AssertionError, match="says inconclusive"):
        lab.assert_gate(tasks, base, capped(base, 25), gate=lab.GatePolicy(min_wins=99))
    with pytest.raises(lab.LabError, match="not a verdict"):
        lab.assert_gate(tasks, base, base, expect="passed")
