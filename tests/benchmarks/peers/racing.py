"""Times a replay and its peer in turns, compares their verdicts, and prints the ratio."""

import gc
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import lab


@dataclass(frozen=True)
class Race:
    title: str
    count: int
    unit: str
    dataset: Path
    baseline: Path
    candidate: Path
    peers: dict[str, Callable]
    """The peer's ways to do the work. The fastest counts."""
    targets: tuple[float, ...]
    verdicts: Callable | None = None
    """From a replay and the peer's answer, what each refuses, as two sets that must be equal."""
    asides: dict[str, Callable] = field(default_factory=dict)
    """Other work of the peer's, which is timed and held to no target."""

    def run(self, rounds):
        """Gives what was missed. The targets hold for the slower model, replayed alone."""
        print(f"\n{self.title}: {self.count:,} {self.unit}")
        peers = self.peers | self.asides
        alone = {
            "lab, the baseline alone": (self.baseline, self.baseline),
            "lab, the candidate alone": (self.candidate, self.candidate),
        }
        both = "lab, both in one replay, for each"
        ours = {**alone, both: (self.baseline, self.candidate)}
        seconds, answers = {name: [] for name in peers | ours}, {}
        for _ in range(rounds):
            for name, work in (peers | {n: self._replay(*ours[n]) for n in ours}).items():
                answers[name], taken = _timed(work)
                seconds[name].append(taken)
        best = {name: min(times) for name, times in seconds.items()}
        best[both] /= 2
        peer = min(self.peers, key=best.get)
        for name, taken in best.items():
            rate, ratio = self.count / taken, best[peer] / taken
            print(f"  {name:<44}{taken:8.3f} s{rate:13,.0f} a second{ratio:8.2f} times")
        ratio = best[peer] / max(best[name] for name in alone)
        missed = self._disagreement(answers[both], answers[peer])
        for target in self.targets:
            print(f"  {ratio:.2f} times, target {target}: {'met' if ratio >= target else 'MISSED'}")
            if ratio < target:
                missed.append(f"{ratio:.2f} times {peer}, not {target}")
        return [f"{self.title}: {each}" for each in missed]

    def _replay(self, *folders):
        # Loaded anew, so that no round inherits what an earlier one remembered of a model.
        return partial(lab.replay, self.dataset, *map(lab.Activity.load, folders), jobs=1)

    def _disagreement(self, replay, answer):
        if not self.verdicts:
            return []
        ours, theirs = self.verdicts(replay, answer)
        if ours != theirs:
            return [f"{len(ours ^ theirs):,} verdicts differ, such as {min(ours ^ theirs)}"]
        print(f"  equal verdicts: {len(ours):,} refusals among {replay.attempts.height:,} tasks")
        return [] if ours else ["nothing is refused, so equal verdicts show nothing"]


def refused(replay, *columns):
    """Each task on which the candidate has a finding, with its verdict."""
    attempts = replay.attempts.filter(replay.attempts["candidate"] != "green")
    return set(attempts.select("task", "candidate", *columns).iter_rows())


def _timed(work):
    # The collector would otherwise charge each side for the other's data.
    gc.collect()
    gc.freeze()
    start = time.process_time()
    answer = work()
    taken = time.process_time() - start
    gc.unfreeze()
    return answer, taken
