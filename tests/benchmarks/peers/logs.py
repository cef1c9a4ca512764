"""The two public event logs, as a dataset for us and in memory for the peers."""

import gzip
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import r4pm

import lab
from tests.benchmarks.peers.preparing import IMPORTERS, corpus, prepared
from tests.benchmarks.peers.racing import Race

CASE, STEP, TIME = "case:concept:name", "concept:name", "time:timestamp"
ROAD_TRAFFIC, BPI_2012 = "Road traffic", "BPI 2012"
_FILES_AND_WINS = {
    ROAD_TRAFFIC: ("road_traffic_fines", "Payment"),
    BPI_2012: ("bpic2012", "A_ACTIVATED"),
}


@dataclass
class Log:
    title: str
    xes: Path
    folder: Path

    @property
    def dataset(self):
        return self.folder / "tasks"

    @cached_property
    def frame(self):
        return r4pm.df.import_xes(str(self.xes))[0]

    @cached_property
    def baseline(self):
        return lab.scaffold(self.dataset)

    def race(self, work, candidate, peers, target, verdicts):
        models = [self.folder / work / name for name in ("baseline", "candidate")]
        for model, path in zip((self.baseline, candidate), models, strict=True):
            model.save(path, force=True)
        title, events = f"{self.title}, {work}", self.frame.height
        return Race(title, events, "events", self.dataset, *models, peers, (target,), verdicts)


def each_log(options):
    return (_log(title, options) for title in _FILES_AND_WINS)


def _log(title, options):
    name, winning_step = _FILES_AND_WINS[title]
    whole = corpus(f"event-logs/{name}.xes.gz")

    def xes(folder):
        return whole if options.size == 1 else folder / "first-cases.xes"

    def import_log(folder):
        if options.size < 1:
            _write_first_cases(whole, options.size, xes(folder))
        # Labelled, so that scoring every case is part of our time.
        won = f'some r in results satisfies r.step = "{winning_step}"'
        lab.import_traces("xes", xes(folder), into=folder / "tasks", win=won, failure=f"not({won})")

    folder = prepared(name, options, [whole, *IMPORTERS], import_log)
    return Log(title, xes(folder), folder)


def _write_first_cases(whole, share, path):
    header, *cases = gzip.decompress(whole.read_bytes()).split(b"<trace>")
    path.write_bytes(b"<trace>".join([header, *cases[: int(len(cases) * share)]]) + b"</log>")
