"""Small task memories for the tests of the store."""

import polars as pl

from lab.memory import Row


def task(name, *, args=None, output=None, label="win", **start):
    rows = [
        Row(name, 0, "start", detail={"data": {}, "message": "你好"}, **start),
        Row(name, 1, "thought", detail="let me look"),
        Row(name, 2, "request", "look_up", "allowed", args or {"id": name}),
        Row(name, 3, "result", "look_up", "ok", output, ref=2),
        Row(name, 4, "submit", status="allowed"),
        Row(name, 5, "end", status="finished"),
    ]
    return rows + ([Row(name, 6, "signal", status=label)] if label else [])


def everything_in(folder):
    """All that a dataset's files hold, decompressed."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    return "\n".join(
        pl.read_parquet(path).write_ndjson() if path.suffix == ".parquet" else path.read_text()
        for path in files
    )
