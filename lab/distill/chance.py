"""Asks whether the labels have anything to do with the task view, by shuffling them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from lab.distill.moments import Attempt
from lab.distill.search import Site

_SHUFFLES = 499
_LEVEL = 0.01


def depends_on_the_view(
    sites: Sequence[Site],
    attempts: Sequence[Attempt],
    failures: Collection[int],
    wins: Collection[int],
) -> bool:
    """Whether conditions single out the real failures better than nearly all shuffled ones."""
    if not (failures and wins):
        return False
    groups: dict[str, list[int]] = defaultdict(list)
    for number in sorted([*failures, *wins]):
        groups[attempts[number].group].append(number)
    blocks = [np.array([number in failures for number in group]) for group in groups.values()]
    random = np.random.default_rng(0)
    # A group's labels move together, since runs of one task tend to end alike.
    orders = [range(len(blocks)), *(random.permutation(len(blocks)) for _ in range(_SHUFFLES))]
    labels = np.array(
        [np.concatenate([blocks[at] for at in order]) for order in orders], np.float32
    )
    numbers = [number for group in groups.values() for number in group]
    share = len(failures) / len(numbers)
    evidence = np.zeros(len(orders))
    for site in sites:
        holds = site.layout.table(
            [site.layout.everything, *(c.moments for c in site.conditions)], numbers
        )
        sizes = holds.sum(axis=1, keepdims=True)
        spread = np.sqrt(np.maximum(sizes * (1 - sizes / len(numbers)) * share * (1 - share), 1e-9))
        excess = np.maximum(0, holds.astype(np.float32) @ labels.T - sizes * share) / spread
        costs = np.array([[0.0], *([c.cost + c.doubt] for c in site.conditions)])
        evidence += np.logaddexp(0, np.logaddexp.reduce(excess**2 / 2 - costs - site.doubt, axis=0))
    return bool(np.mean(evidence >= evidence[0]) <= _LEVEL)
