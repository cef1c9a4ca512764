import gzip
import itertools
import json

import pytest

from lab.api.datasets import import_traces


@pytest.fixture
def write(tmp_path):
    """Writes text, bytes or a JSON value to a file."""

    def write(name, content):
        if not isinstance(content, str | bytes):
            content = json.dumps(content, ensure_ascii=False)
        data = content.encode() if isinstance(content, str) else content
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return write


@pytest.fixture
def load(tmp_path, write):
    """Imports content into a new dataset."""
    numbers = itertools.count()

    def load(format, content, **options):
        into = tmp_path / f"dataset-{next(numbers)}"
        return import_traces(format, write(f"input.{format}", content), into=into, **options)

    return load


@pytest.fixture
def steps():
    """The name, arguments, status and output of each step of one task."""

    def steps(summary, task=None):
        entries = summary.dataset.entries(task or summary.dataset.task_ids().item())
        results = [entry for entry in entries if entry.type == "result"]
        assert all(result.ref == result.seq - 1 for result in results)
        return [(r.name, entries[r.ref].detail, r.status, r.detail) for r in results]

    return steps
