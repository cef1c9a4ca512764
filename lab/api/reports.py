"""The evidence package of a replay, and the results that it is made from."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from lab.errors import Place, UsageError
from lab.files import FilePath
from lab.report.package import folder
from lab.report.saved import reopen
from lab.workbench import Replay

if TYPE_CHECKING:
    from lab.report.package.notebook import ReportError, Template

_PACKAGE = Path(__file__).parent.parent

NOTEBOOKS = next(d for d in (_PACKAGE / "notebooks", _PACKAGE.parent / "notebooks") if d.is_dir())
"""A wheel has them inside the package, a checkout beside it."""


def open_replay(results: FilePath) -> Replay:
    """The replay that was saved to the folder `results`. Nothing is replayed again."""
    return reopen(Path(results))


def write_report(result: Replay, out: FilePath, *, template: FilePath | None = None) -> Path:
    """Saves the result and its evidence package, untracked. Gives the path of `report.html`."""
    _, failure = package(result, Path(out), read_template(template, Path(out)))
    if failure:
        raise failure
    return Path(out) / folder.PAGE


def package(
    result: Replay, out: Path, template: Template
) -> tuple[dict[str, bytes], ReportError | None]:
    # papermill and nbconvert take a second to import, and the report's own kernel needs neither.
    from lab.report.package.building import build

    return build(result, out, template)


def read_template(template: FilePath | None, out: Path) -> Template:
    from lab.report.package.notebook import Template

    return Template.read(kept_apart(template, out))


def kept_apart(template: FilePath | None, out: Path) -> Path:
    """The template's path, unless the package would be written over it."""
    path = Path(template or NOTEBOOKS / "release-report.ipynb")
    if path.resolve() == (out / folder.NOTEBOOK).resolve():
        message = "the report would overwrite its own template"
        raise UsageError(message, Place(str(path)), "copy the template out of the `--out` folder")
    return path
