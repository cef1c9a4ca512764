"""What the manual names exists, and the reference names all that is public."""

import re
from itertools import takewhile

import pytest

import lab
from tests.docs.pages import MANUAL, PAGES, ROOT, anchors, links, spans, text_of
from tests.docs.signatures import commands, options, resolve

REFERENCE = "docs/reference.md"
ROWS = [line for line in text_of(REFERENCE).splitlines() if line.startswith("| `")]
# Options of other programs: one in which a credential is found, and JupyterLab's.
FOREIGN = {"--allow-root", "--token", "--no-browser"}


@pytest.mark.parametrize("page", PAGES)
def test_each_link_leads_somewhere(page):
    broken = []
    for link in links(page):
        path, _, anchor = link.partition("#")
        if "://" in link:
            continue
        target = ((ROOT / page).parent / path).resolve() if path else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def test_the_readme_leads_to_every_page():
    assert set(MANUAL) - set(links("README.md")) == {"README.md"}


def test_the_reference_has_a_line_for_each_command():
    firsts = {row.split("|")[1].strip(" `") for row in ROWS}
    assert {" ".join(words) for words in commands()} - firsts == set()


def test_the_reference_has_each_public_name():
    assert {f"lab.{name}" for name in lab.__all__} - set(spans(REFERENCE)) == set()


@pytest.mark.parametrize("module", ["feel", "dmn", "cmmn", "host", "report"])
def test_the_reference_lists_the_names_of_a_module(module):
    (row,) = (row for row in ROWS if row.startswith(f"| `lab.{module}` |"))
    listed, exported = set(re.findall(r"`(\w+)`", row)), set(getattr(lab, module).__all__)
    assert listed <= exported
    # These two also export the parts that the lab's other packages build on.
    assert listed == exported or module in ("feel", "cmmn")


@pytest.mark.parametrize("page", PAGES)
def test_each_command_and_option_in_the_prose_exists(page):
    for span in spans(page):
        if span.startswith(("lab ", "--")):
            named = tuple(takewhile(re.compile("[a-z]+").fullmatch, span.split()))
            meant = [
                c for words, c in commands().items() if words[: len(named)] == named[: len(words)]
            ]
            assert meant, span
            known = FOREIGN.union({"--help", "--version"}, *map(options, meant))
            assert set(re.findall(r"--[a-z][a-z-]*", span)) <= known, span


@pytest.mark.parametrize("page", PAGES)
def test_each_python_name_in_the_prose_exists(page):
    for span in spans(page):
        name = re.match(r"(lab|Dataset|Activity)(\.\w+)+", span)
        if name and name[0] not in ("lab.NAME", "lab.formatVersion"):
            assert resolve("lab." + name[0].removeprefix("lab."))
