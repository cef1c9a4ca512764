"""Sets what the host recorded of the engine's outputs against what the workbench's replay gives."""

from collections import defaultdict

import polars as pl

from lab.engine import Engine
from lab.host.outputs import Outputs
from lab.workbench.player import Player
from lab.workbench.tape import make_tape


def recorded_and_replayed(dataset, activity):
    """Each as {(task, seq of the input): its outputs}. The replay is uncached."""
    recorded = defaultdict(list)
    frame = dataset.scan().filter(pl.col("type").is_in(["transition", "evaluation"])).collect()
    columns = "task", "ref", "type", "name", "status", "detail"
    for task, ref, *output in frame.sort("seq").select(columns).iter_rows():
        recorded[task, ref].append(tuple(output))
    tape = make_tape(dataset.scan(inputs_only=True), None)
    fed = tape.entries[tape.rows["row"]]
    inputs = fed.select("task", "seq").iter_rows()
    outputs, replayed = Outputs(), {}
    trace = outputs.trace()

    def keep(_):
        cause, given = next(inputs), list(outputs.take(trace))
        if given:
            replayed[cause] = given

    player = Player(Engine(activity.logic, cache_limit=0), tape, frozenset(), trace, keep)
    for reel in tape.reels():
        player.play(reel)
    assert not player.played.findings
    return dict(recorded), replayed
