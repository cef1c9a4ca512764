"""The example activities and traces that come with the lab."""

from __future__ import annotations

from pathlib import Path

from lab.errors import UsageError, did_you_mean

_PACKAGE = Path(__file__).parent.parent


def example(name: str) -> Path:
    """The path of an example, such as `quotation/baseline`."""
    # A wheel has them inside the package, a checkout beside it.
    folder = next(d for d in (_PACKAGE / "datasets", _PACKAGE.parent / "datasets") if d.is_dir())
    if not (folder / name).exists():
        known = sorted(path.relative_to(folder).as_posix() for path in folder.glob("*/*"))
        help = did_you_mean(name, known) or f"there are {', '.join(known)}"
        raise UsageError(f"there is no example `{name}`", help=help)
    return folder / name
