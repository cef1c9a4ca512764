"""The order of steps alone, beside r4pm's alignments and pm4py's token replay."""

from functools import partial

import pm4py
import polars as pl
import r4pm
from pm4py.algo.conformance.tokenreplay.variants import token_replay
from r4pm.bindings import log_to_activity_projection
from r4pm.bindings.conformance.case_centric.alignments import align_variants

import lab
from tests.benchmarks.peers import nets
from tests.benchmarks.peers.logs import CASE, STEP, TIME, each_log
from tests.benchmarks.peers.racing import refused


def beside_r4pm(options):
    return (_alignments(log, nets.NETS[log.title]) for log in each_log(options))


def beside_pm4py(options):
    return (_token_replay(log, nets.NETS[log.title]) for log in each_log(options))


def _alignments(log, net):
    stored = r4pm.import_item("EventLog", str(log.xes), "log")
    converted = r4pm.petri_net.from_pm4py(*nets.for_alignments(net))

    def align():
        return align_variants(converted, log_to_activity_projection(stored, "variants"))

    def verdicts(replay, variants):
        costs = {tuple(each["activities"]): each["result"]["Ok"]["cost"] for each in variants}
        cases = log.frame.group_by(CASE).agg(pl.col(STEP)).iter_rows()
        return refused(replay), {(case, "blocked") for case, steps in cases if costs[tuple(steps)]}

    return _race(log, net, {"r4pm, variant projection and alignments": align}, 2, verdicts)


def _token_replay(log, net):
    model, option = nets.for_token_replay(net), token_replay.Parameters
    least_work = {
        option.CONSIDER_REMAINING_IN_FITNESS: False,
        option.TRY_TO_REACH_FINAL_MARKING_THROUGH_HIDDEN: False,
        option.WALK_THROUGH_HIDDEN_TRANS: False,
        option.STOP_IMMEDIATELY_UNFIT: True,
        option.SHOW_PROGRESS_BAR: False,
    }
    # In the order of the ids, which is how pm4py answers for a frame.
    frame = log.frame.select(CASE, STEP, TIME).sort(CASE, maintain_order=True).to_pandas()
    objects = pm4py.convert_to_event_log(frame)

    def verdicts(replay, results):
        cases = zip(frame[CASE].unique(), results, strict=True)
        return refused(replay), {(case, "blocked") for case, r in cases if not r["trace_is_fit"]}

    peers = {
        f"pm4py token replay, of {form}": partial(token_replay.apply, cases, *model, least_work)
        for form, cases in {"a frame": frame, "an EventLog": objects}.items()
    }
    return _race(log, net, peers, 15, verdicts)


def _race(log, net, peers, target, verdicts):
    folder = log.folder / "order"
    log.baseline.save(folder, force=True)
    (folder / "case.cmmn").write_bytes(nets.case(net))
    ordered = lab.Activity.load(folder).refresh_manual()
    return log.race("order of steps", ordered, peers, target, verdicts)
