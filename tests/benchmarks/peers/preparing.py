"""Keeps prepared data under `runs/benchmarks/peers`, until what it was made from changes."""

import hashlib
import shutil
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]
KEPT = ROOT / "runs" / "benchmarks" / "peers"
IMPORTERS = (ROOT / "lab" / "importers", ROOT / "lab" / "memory")


def corpus(name):
    path = ROOT.parent / "shared" / "corpora" / name
    if not path.exists():
        sys.exit(f"the public corpora are needed, and {path} is not there")
    return path


def prepared(name, options, sources, make):
    """The folder that `make` fills. `sources` are the files and folders that it depends on."""
    folder = KEPT / f"{name}-{options.size:g}"
    stamp, key = folder / "made-from", _digest([Path(make.__code__.co_filename), *sources])
    if not stamp.exists() or not (options.stale or stamp.read_text() == key):
        print(f"preparing {folder.relative_to(ROOT)}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make(folder)
        stamp.write_text(key)
    return folder


def _digest(sources):
    digest = hashlib.sha256()
    for source in sources:
        for path in sorted(source.rglob("*")) if source.is_dir() else [source]:
            if path.is_file() and path.suffix != ".pyc":
                digest.update(path.read_bytes())
    return digest.hexdigest()
