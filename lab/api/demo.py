"""The demonstration: synthetic quotation tasks, a good candidate and one that overreaches."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from lab.activity import Activity
from lab.api.replays import replay
from lab.api.runs import simulate
from lab.memory import Dataset

_TASKS = 400
_PACKAGE = Path(__file__).parent.parent


def example(name: str) -> Path:
    """An example activity's folder. A wheel has them inside the package, a checkout beside it."""
    return (
        next(d for d in (_PACKAGE / "datasets", _PACKAGE.parent / "datasets") if d.is_dir()) / name
    )


def demo(out: Path) -> Iterator[str]:
    """Runs the demonstration, and gives each passage of its story as soon as it is known."""
    baseline = Activity.load(example("quotation/baseline"))
    simulate(baseline, tasks=_TASKS, seed=1, into=out / "tasks")
    tasks = Dataset.open(out / "tasks")
    info = tasks.info()
    yield _heading("The history") + (
        f"{info['tasks']:,} synthetic quotation tasks ran under the baseline, into {tasks.path}.\n"
        f"Their attempts hold {info['wins']:,} wins and {info['failures']:,} failures."
    )
    results = {}
    for name, title in (
        ("candidate", "A careful candidate"),
        ("overreach", "A candidate that overreaches"),
    ):
        result = results[name] = replay(tasks, baseline, example(f"quotation/{name}"))
        result.save(out / name)
        changes = [f"  * {d.text}" for d in result.differences if d.status != "cosmetic"]
        yield _heading(title) + "\n".join(
            ["It differs from the baseline:", *changes, "", str(result)]
        )
    careful = results["candidate"]
    task = careful.attempts.filter(change="caught")["task"][0]
    yield _heading("One finding of the careful candidate") + str(careful.explain(task))
    yield f"To explain another task: lab explain {out / 'candidate'} TASK"


def _heading(text: str) -> str:
    return f"== {text} ==\n\n"
