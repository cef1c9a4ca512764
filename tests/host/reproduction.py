"""Sets what the host recorded of the engine's outputs against what the workbench's replay gives."""

from collections import defaultdict

import polars as pl

from lab.engine import Engine
from lab.host.outputs import Outputs
from lab.memory.shapes import Shapes
from lab.workbench.footage import Footage
from lab.workbench.player import Player
from lab.workbench.tape import whole_tape


def recorded_and_replayed(dataset, activity):
    """Each as {(task, seq of the input): its outputs}. The replay is uncached."""
    recorded = defaultdict(list)
    frame = dataset.scan().filter(pl.col("type").is_in(["transition", "evaluation"])).collect()
    columns = "task", "ref", "type", "name", "status", "detail"
    for task, ref, *output in frame.sort("seq").select(columns).iter_rows():
        recorded[task, ref].append(tuple(output))
    tape = whole_tape(Footage(Shapes.of(dataset.scan(inputs_only=True))), None)
    shapes = tape.footage.shapes
    numbers, picks = shapes.each(tape.fed["shape"], tape.numbers)
    tasks = shapes.read("task", numbers, tape.fed["row"].gather(picks))
    inputs = zip(tasks, tape.fed["seq"].gather(picks), strict=True)
    outputs, replayed = Outputs(), {}
    trace = outputs.trace()

    def keep(_):
        cause, given = next(inputs), list(outputs.take(trace))
        if given:
            replayed[cause] = given

    engine = Engine(activity.logic, cache_limit=0)
    played, _ = Player(engine, tape, frozenset(), trace=trace, after_entry=keep).play()
    assert not any(played.findings.values)
    return dict(recorded), replayed
