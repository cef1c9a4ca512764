import difflib
import shutil
from pathlib import Path

import pytest
from lxml import etree

from lab.activity import Activity

HERE = Path(__file__).parent


@pytest.fixture
def copy(tmp_path):
    """Copies a sample activity, and replaces text in its files: `copy(name, (file, old, new))`."""

    def make(name, *replacements):
        folder = shutil.copytree(HERE / name, tmp_path / name)
        for file, old, new in replacements:
            path = folder / file
            path.parent.mkdir(parents=True, exist_ok=True)
            text = path.read_text(encoding="utf-8") if old else ""
            assert old in text
            path.write_text(text.replace(old, new, 1), encoding="utf-8")
        return folder

    return make


@pytest.fixture(scope="session")
def refund():
    return Activity.load(HERE / "refund")


@pytest.fixture(scope="session")
def statement():
    return Activity.load(HERE / "statement")


@pytest.fixture(scope="session")
def changed_lines():
    """The lines removed (`-`) and added (`+`) in one file, without their indentation."""

    def compare(before, after, file):
        old, new = (each.files.get(file, b"").decode().splitlines(True) for each in (before, after))
        lines = list(difflib.unified_diff(old, new, n=0))[2:]
        return [line[0] + line[1:].strip() for line in lines if line[0] in "+-"]

    return compare


@pytest.fixture(scope="session")
def assert_standard(corpora):
    schemas = {
        ".cmmn": etree.XMLSchema(file=str(corpora / "cmmn/xsd/CMMN11.xsd")),
        ".dmn": etree.XMLSchema(file=str(corpora / "dmn-tck/xsd/DMN15.xsd")),
    }

    def check(activity):
        for name, data in activity.files.items():
            if schema := schemas.get(Path(name).suffix):
                schema.assertValid(etree.fromstring(data))

    return check
