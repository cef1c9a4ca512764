"""What is needed to reproduce a replay."""

from __future__ import annotations

import json
import shlex
from importlib.metadata import version

from lab.report.view import View, render
from lab.workbench import GatePolicy, Replay
from lab.workbench.history import COUNTERFACTUAL

_NAMED = 50
_OPTIONS = ("since", "until", "version", "label", "source", "llm", "task", "where")


def reproduction(result: Replay) -> View:
    """The dataset's version, both content hashes, the gate's terms and the command."""
    dataset = result.dataset
    return render(
        "reproduction.html",
        "To reproduce it",
        result=result,
        path=dataset.path.resolve(),
        selection=dataset.selection and json.dumps(dataset.selection, ensure_ascii=False),
        unstated=sorted(dataset.selection.keys() - {*_OPTIONS, "undecided", COUNTERFACTUAL}),
        must_catch=result.policy.must_catch[:_NAMED],
        command=" \\\n  ".join(map(shlex.join, _command(result))),
        version=version("replay-lab"),
    )


def _command(result: Replay) -> list[list[str]]:
    dataset = result.dataset
    lines = [
        ["lab", "replay", str(dataset.path.resolve()), "--as-of", str(dataset.version)],
        ["--baseline", f"models/{result.baseline.hash[:12]}"],
        ["--candidate", f"models/{result.candidate.hash[:12]}"],
    ]
    if result.policy != GatePolicy():
        lines.append(["--gate", "GATE_FILE"])
    lines += [["--evidence", weighed.source] for weighed in result.evidence]
    for name in _OPTIONS:
        given = dataset.selection.get(name, [])
        values = given if isinstance(given, list) else [given]
        lines += [[f"--{name}", value] for value in values[:_NAMED]]
        if len(values) > _NAMED:
            lines.append([f"--{name}", "AND_THE_OTHERS_IN_verdict.json"])
    return [*lines, ["--out", "again"]]
