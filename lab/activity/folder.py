"""An activity's files: read whole, hashed, and written whole or not at all."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from lab.errors import ModelError, Place, UsageError
from lab.files import fill, replace_files

MANIFEST = "activity.toml"
FLOW = "flow.toml"
MANUAL = "manual.md"
PROVENANCE = "provenance.json"
UNHASHED = ("README.md", PROVENANCE, "simulation.toml")
"""Files that bear on no real task, and so make no new version. No model may read them."""
MAX_BYTES = 64 * 2**20

_TEXT = (".toml", ".cmmn", ".dmn", ".md", ".txt", ".json", ".html", ".py")


def read_folder(folder: Path) -> dict[str, bytes]:
    if not (folder / MANIFEST).is_file():
        problem = f"it has no `{MANIFEST}`" if folder.is_dir() else "there is no such folder"
        raise ModelError(
            f"cannot open the activity: {problem}",
            Place(str(folder)),
            "name the activity's folder; `lab scaffold` makes one from a dataset",
        )
    return read_files(folder)


def read_files(folder: Path) -> dict[str, bytes]:
    """Every file but hidden ones, by its relative path."""
    files, size = {}, 0
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        if path.is_dir() and not path.is_symlink():
            continue
        if any(part.startswith(".") or part == "__pycache__" for part in name.parts):
            continue
        if not path.is_file() or not path.resolve().is_relative_to(folder.resolve()):
            help = "copy what it points to into the folder"
            raise ModelError(
                "an activity cannot link to a folder, or out of its own", Place(str(path)), help
            )
        if (size := size + path.stat().st_size) > MAX_BYTES:
            raise ModelError(f"an activity holds at most {MAX_BYTES >> 20} MiB", Place(str(path)))
        files[name.as_posix()] = path.read_bytes()
    return files


def working_files(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files that bear on how tasks run, the same whichever system checked them out."""
    return {
        name: data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
        if name.endswith(_TEXT)
        else data
        for name, data in files.items()
        if name not in UNHASHED
    }


def content_hash(files: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name, data in sorted(working_files(files).items()):
        digest.update(f"{name}\0{len(data)}\0".encode() + data)
    return digest.hexdigest()


def write_folder(
    files: Mapping[str, bytes],
    folder: Path,
    *,
    replacing: Mapping[str, bytes] | None = None,
    force: bool = False,
) -> None:
    """Writes a new folder, or over one that holds just `replacing`; with `force`, any activity."""
    if folder.is_file():
        raise UsageError("an activity is a folder, and this is a file", Place(str(folder)))
    if not folder.exists() or not any(folder.iterdir()):
        _write_new(files, folder)
        return
    present = read_folder(folder) if (folder / MANIFEST).is_file() else None
    if present is None or present not in (files, replacing):
        _refuse_to_lose(present, folder, force=force)
    assert present is not None
    replace_files(folder, {name: data for name, data in files.items() if present.get(name) != data})
    for name in present.keys() - files.keys():
        (folder / name).unlink()
        # Folders that this leaves empty go too. The manifest keeps the top one.
        with suppress(OSError):
            os.removedirs((folder / name).parent)


def _refuse_to_lose(present: Mapping[str, bytes] | None, folder: Path, *, force: bool) -> None:
    nested = (name for name in present or () if f"/{MANIFEST}" in name or "_delta_log/" in name)
    if present is None:
        help = "name a new folder; only an activity is ever replaced"
    elif inner := next(nested, None):
        help = f"name a new folder; `{inner}` in this one belongs to another activity or a dataset"
    elif force:
        return
    else:
        help = "name a new folder, or replace this activity with `--force` (`force=True`)"
    raise UsageError("the folder holds other work, which would be lost", Place(str(folder)), help)


def _write_new(files: Mapping[str, bytes], folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as staging:
        whole = Path(staging) / "activity"
        fill(whole, files)
        if folder.exists():
            for child in whole.iterdir():
                shutil.move(child, folder)
        else:
            whole.rename(folder)
