import pytest

import lab
from tests.browser import browser, visit
from tests.report import kit

__all__ = ["browser", "visit"]


def mixed(word, tmp_path_factory):
    base = kit.baseline(word)
    return kit.mixed(kit.record(tmp_path_factory.mktemp("history") / "tasks", base), base)


@pytest.fixture(scope="session")
def result(tmp_path_factory):
    """With Chinese labels: 18 wins kept, 4 lost (1 waived), 2 unknown; 2 of 3 failures caught."""
    return mixed(kit.CHINESE, tmp_path_factory)


@pytest.fixture(scope="session")
def marked(tmp_path_factory):
    """The same, with markup for every label."""
    return mixed(kit.MARKUP, tmp_path_factory)


@pytest.fixture(scope="session")
def passing(result):
    return lab.replay(result.dataset, result.baseline, kit.capped(result.baseline, 25))


@pytest.fixture(scope="session")
def gallery(marked):
    return kit.gallery(marked)


@pytest.fixture(scope="session")
def package(marked, tmp_path_factory):
    """papermill would read the braces in this folder's name as a parameter."""
    return lab.write_report(marked, tmp_path_factory.mktemp("out") / "报告 {results}").parent
