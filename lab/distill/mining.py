"""Chooses a short list of rules that between them catch the failures and spare the wins."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from math import inf, log

from lab.activity import Activity
from lab.distill import words
from lab.distill.chance import depends_on_the_view
from lab.distill.conditions import conditions_of
from lab.distill.layout import Layout
from lab.distill.moments import SUBMISSION, Moment, Moments
from lab.distill.search import UNBEARABLE, Found, Search, Site, Stakes
from lab.distill.terms import terms_at

WRONG_LABELS = 0.05
"""The share of labels that a rule may put down to mistakes."""
MOST_LOST = 0.15
"""Wins lost for each failure caught, beyond which mistakes in the labels are no explanation."""
WITNESSES = 3

_MOST_RULES = 12
SURE = log(100)
_READING_DOUBT = 3.0
_FEW_GROUPS = 300
_LENIENT_PRICE = 0.3
_LENIENT_ENTRY = 1.0


@dataclass(frozen=True, slots=True)
class Miner:
    moments: Moments
    activity: Activity
    support: int
    win_weight: float
    lossless: bool

    def rules(self) -> list[Found]:
        """Best first. Each catches failures that those before it miss."""
        sites = [self._site(step, at) for step, at in self.moments.sites.items()]
        sites = [site for site in sites if site.conditions]
        if not sites:
            return []
        found = self._cover(sites, 0.0 if self.lossless else MOST_LOST)
        if any(rule.units & self._labelled("win") for rule in found):
            found = min(self._cover(sites, 0.0), found, key=self._length)
        return found

    def _cover(self, sites: Sequence[Site], most_lost: float) -> list[Found]:
        entry = log(len(sites)) + SURE
        strict = Stakes(0, 0, 1, entry, self.support, WITNESSES, most_lost / self.win_weight)
        found = self._extend([], sites, strict)
        attempts = self.moments.attempts
        # A short history cannot prove each rule. If it proves that there is something to find,
        # the likeliest rules are worth trying on the groups held out.
        if len({attempt.group for attempt in attempts}) <= _FEW_GROUPS and depends_on_the_view(
            sites, attempts, *self._open(found)
        ):
            lenient = replace(strict, price=_LENIENT_PRICE, entry=_LENIENT_ENTRY)
            found = self._extend(found, [*filter(None, map(_plausible, sites))], lenient)
        return found

    def _extend(self, found: list[Found], sites: Sequence[Site], stakes: Stakes) -> list[Found]:
        hopes = dict.fromkeys(range(len(sites)), inf)
        while len(found) < _MOST_RULES:
            failures, wins = self._open(found)
            if not (failures and wins):
                break
            share = len(failures) / (len(failures) + len(wins))
            catch = log((1 - WRONG_LABELS * (1 - share)) / share)
            # One lost win outweighs as many catches as there are right labels to a wrong one,
            # unless the rule may put it down to that.
            loss = max(3 * catch, log(1 / WRONG_LABELS)) * self.win_weight
            stakes = replace(stakes, catch=catch, loss=loss if stakes.most_lost else UNBEARABLE)
            best: Found | None = None
            for at in sorted(hopes, key=hopes.__getitem__, reverse=True):
                if best and best.worth >= hopes[at]:
                    break
                rule = Search(sites[at], failures, wins, stakes).best()
                hopes[at] = rule.worth if rule else 0.0
                if rule and (best is None or rule.worth > best.worth):
                    best = rule
            if best is None:
                break
            found = [*found, best._replace(is_thin=stakes.price < 1)]
        return found

    def _length(self, rules: Sequence[Found]) -> float:
        """The nats that it takes to state the rules, and then the labels."""
        failures, wins = self._labelled("failure"), self._labelled("win")
        missed, kept = map(len, self._open(rules))
        stated = sum(SURE + sum(c.cost + c.doubt for c in rule.conditions) for rule in rules)
        return stated + _entropy(missed, kept) + _entropy(len(failures) - missed, len(wins) - kept)

    def _open(self, rules: Sequence[Found]) -> tuple[set[int], set[int]]:
        refused = {unit for rule in rules for unit in rule.units}
        return self._labelled("failure") - refused, self._labelled("win") - refused

    def _labelled(self, label: str) -> set[int]:
        return {n for n, attempt in enumerate(self.moments.attempts) if attempt.label == label}

    def _site(self, step: str, moments: Sequence[Moment]) -> Site:
        groups = [self.moments.attempts[moment.attempt].group for moment in moments]
        layout = Layout([moment.attempt for moment in moments], groups)
        if layout.count_groups(layout.units(self._labelled("failure"))) < self.support:
            return Site(step, layout, ())
        terms = terms_at(moments, self.support)
        outcomes = self._outcomes()
        conditions = conditions_of(
            [t for t in terms if t.record.step not in outcomes], groups, layout
        )
        tool = self.activity.manifest.tools.get(step)
        only_reads = (tool is not None and tool.effect == "read") or words.names_a_lookup(step)
        return Site(step, layout, conditions, _READING_DOUBT * only_reads)

    def _outcomes(self) -> Collection[str]:
        """The steps that no win takes. That one has happened is the label under another name."""
        attempts = self.moments.attempts
        return {
            step
            for step, moments in self.moments.sites.items()
            if step and not any(attempts[moment.attempt].label == "win" for moment in moments)
        }


def _plausible(site: Site) -> Site | None:
    """Where a rule is likely enough beforehand to be tried on thin evidence.

    That is a step which acts, or a criterion on the work itself. Every win meets a criterion, and
    one on the course that a task took mostly tells which tasks were hard.
    """
    if site.step != SUBMISSION:
        return None if site.doubt else site
    on_the_work = [
        condition
        for condition in site.conditions
        if any(term.record.kind in ("task", "decision") for term in condition.terms)
    ]
    return site._replace(conditions=on_the_work)


def _entropy(one: int, other: int) -> float:
    return -sum(count * log(count / (one + other)) for count in (one, other) if count)
