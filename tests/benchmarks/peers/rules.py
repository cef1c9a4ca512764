"""Five rules for each log, two of them on data, beside Declare4Py."""

from functools import reduce
from typing import NamedTuple

import polars as pl
from Declare4Py.D4PyEventLog import D4PyEventLog
from Declare4Py.ProcessMiningTasks.ConformanceChecking.MPDeclareAnalyzer import MPDeclareAnalyzer
from Declare4Py.ProcessModels.DeclareModel import DeclareModel
from pm4py.objects.log.obj import Event, EventLog, Trace

import lab
from tests.benchmarks.peers.logs import BPI_2012, CASE, ROAD_TRAFFIC, STEP, TIME, each_log
from tests.benchmarks.peers.racing import refused


class Rule(NamedTuple):
    step: str
    feel: str
    declare: str


def _done(step):
    return f'some r in results satisfies r.step = "{step}"'


def _only_after(step, earlier):
    return Rule(step, _done(earlier), f"Precedence[{earlier}, {step}] | | |")


def _never_after(step, earlier):
    return Rule(step, f"not({_done(earlier)})", f"Not Response[{earlier}, {step}] | | |")


def _at_most(times, step):
    feel = f'count(results[step = "{step}"]) < {times}'
    return Rule(step, feel, f"Absence{times + 1}[{step}] | |")


RULES = {
    ROAD_TRAFFIC: [
        _only_after("Send Appeal to Prefecture", "Insert Fine Notification"),
        _never_after("Send for Credit Collection", "Payment"),
        _at_most(2, "Payment"),
        Rule("Payment", "args.paymentAmount >= 10", "Absence[Payment] |A.paymentAmount < 10 |"),
        Rule(
            "Send for Credit Collection",
            "log.points = 0",
            "Not Response[Create Fine, Send for Credit Collection] |A.points > 0 | |",
        ),
    ],
    BPI_2012: [
        _only_after("A_ACTIVATED", "A_APPROVED"),
        _never_after("O_SENT", "O_SENT_BACK"),
        _at_most(3, "O_CREATED"),
        Rule(
            "A_APPROVED",
            "number(log.AMOUNT_REQ) <= 40000",
            "Absence[A_APPROVED] |A.AMOUNT_REQ > 40000 |",
        ),
        Rule(
            "A_CANCELLED",
            'args.`org:resource` != "112"',
            "Absence[A_CANCELLED] |A.org:resource is 112 |",
        ),
    ],
}
# Declare's conditions read an event, so a case's attribute is copied to each one.
_ATTRIBUTES = {
    ROAD_TRAFFIC: ["paymentAmount", "points"],
    BPI_2012: ["org:resource", pl.col("case:AMOUNT_REQ").cast(int).alias("AMOUNT_REQ")],
}


def beside_declare4py(options):
    return (_race(log, RULES[log.title]) for log in each_log(options))


def _race(log, rules):
    cases = {}
    for event in log.frame.select(CASE, STEP, TIME, *_ATTRIBUTES[log.title]).iter_rows(named=True):
        cases.setdefault(event.pop(CASE), Trace()).append(Event(event))
    keys = {"pm4py:param:activity_key": STEP, "pm4py:param:timestamp_key": TIME}
    analyzer = MPDeclareAnalyzer(
        D4PyEventLog(log=EventLog(cases.values(), properties=keys)),
        DeclareModel().parse_from_string("\n".join(rule.declare for rule in rules)),
        consider_vacuity=True,
    )

    def requiring(*some):
        return reduce(lambda model, rule: model.require(rule.step, rule.feel), some, log.baseline)

    def verdicts(replay, checked):
        """Of the timed replay, and then of each rule by itself."""
        holds = checked.get_metric("state").set_axis(list(cases))
        ours = {(*each, "any rule") for each in refused(replay)}
        theirs = {(case, "blocked", "any rule") for case in holds.index[~holds.all(axis=1)]}
        for rule, (_, held) in zip(rules, holds.items(), strict=True):
            alone = lab.replay(log.dataset, log.baseline, requiring(rule), jobs=1)
            ours |= {(*each, rule.feel) for each in refused(alone)}
            theirs |= {(case, "blocked", rule.feel) for case in held.index[held == 0]}
        return ours, theirs

    return log.race("five rules", requiring(*rules), {"Declare4Py": analyzer.run}, 25, verdicts)
