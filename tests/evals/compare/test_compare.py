"""`lab compare`, of versions and of recorded tasks."""

import json

import polars as pl
import pytest
from scipy import stats

import lab
from lab.tracking.store import Store
from tests.evals.rerun.desk import MENDED, desk, record
from tests.host.kit import EXAMPLES

VERSIONS = [EXAMPLES / "quotation" / name for name in ("baseline", "candidate", "overreach")]


@pytest.fixture(scope="module")
def quotes(tmp_path_factory):
    return lab.simulate(VERSIONS[0], tasks=40, seed=1, into=tmp_path_factory.mktemp("q")).dataset


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    """Four orders under the baseline, two of them reworked, and two under a mended skill."""
    path = tmp_path_factory.mktemp("orders")
    record(path, numbers=range(4))
    return record(path, desk(MENDED), numbers=[4, 5])


def test_each_version_gets_what_its_own_replay_gives(quotes):
    compared = lab.compare(quotes, *VERSIONS)
    wins, failures = (compared.standings[kind].rates for kind in ("wins", "failures"))
    for folder, row in zip(VERSIONS[1:], compared.versions.to_dicts(), strict=True):
        alone = lab.replay(quotes, VERSIONS[0], folder)
        assert compared.replays[folder.name].attempts.equals(alone.attempts)
        assert (row["gate"], row["lost"]) == (alone.gate, alone.wins["lost"])
        assert wins[folder.name] == alone.rates["wins_kept"]
        assert failures[folder.name] == alone.rates["failures_caught"]
    assert [test.verdict for test in compared.standings["wins"].tests][1] == "worse"
    lost = compared.replays["overreach"].attempts.filter(change="lost")["group"]
    assert set(compared.standings["wins"].flips["group"]) == set(lost)


def test_a_failure_that_both_block_is_blocked_by_both(quotes):
    rates = lab.compare(quotes, VERSIONS[1], VERSIONS[1]).standings["failures"].rates
    caught = lab.replay(quotes, *VERSIONS[:2]).failures["caught"]
    assert {name: rate.count for name, rate in rates.items()} == {
        "candidate #1": caught,
        "candidate #2": caught,
    }


def test_unknown_wins_stay_in_the_total(quotes):
    baseline = lab.Activity.load(VERSIONS[0])
    unsure = baseline.require("draft_quote", 'input.data.channel != "phone"')
    compared = lab.compare(quotes, [baseline, unsure])
    sure, doubtful = compared.standings["wins"].rates.values()
    assert (doubtful.count, doubtful.total) == (0, sure.total)
    assert compared.versions.select("variant", "gate").rows() == [("quotation 2", "inconclusive")]


def test_versions_can_be_broken_down_by_a_field(quotes):
    compared = lab.compare(quotes, *VERSIONS, by="input.data.asks_free_freight")
    assert set(compared.slices["slice"]) == {"true", "false"}
    totals = compared.slices.group_by("variant", maintain_order=True).agg(pl.sum("lost", "caught"))
    assert totals.equals(compared.versions.select("variant", "lost", "caught"))


def test_the_command_saves_and_tracks(cli, quotes, store, tmp_path):
    done = cli("compare", quotes.path, *VERSIONS, "--out", tmp_path / "out", "--json")
    document = json.loads(done.out)
    assert done.code == 0 and [v["gate"] for v in document["versions"]] == ["pass", "fail"]
    assert (
        json.loads((tmp_path / "out" / "comparison.json").read_bytes())["wins"] == document["wins"]
    )
    (run,) = Store().find("comparisons")
    with Store().client() as client:
        metrics = client.get_run(run.id).data.metrics
        assert {file.path for file in client.list_artifacts(run.id)} >= {"runs.parquet"}
    assert metrics["wins.3_overreach.rate"] == document["wins"]["variants"][2]["rate"]


@pytest.mark.parametrize("field", ["version", "skill"])
def test_a_reworked_task_is_one_run_that_did_not_pass(orders, field):
    compared = lab.compare(orders, by=field)
    assert compared.standings["tasks"].table.select("passed", "runs").rows() == [(2, 4), (2, 2)]
    assert "Too few cases to tell, as no decided group is shared" in str(compared)


def test_recorded_tasks_are_compared_alike_with_their_one_activity_named(orders):
    named = lab.compare(orders, VERSIONS[0], by="version")
    assert named.to_json() == lab.compare(orders, by="version").to_json()


@pytest.mark.parametrize(
    "command",
    [
        "compare {tasks} {own} {own}",
        "replay {tasks} --baseline {own} --candidate {own}",
        "gate {tasks} --baseline {own} --candidate {own}",
        "distill {tasks} --activity {own}",
    ],
)
def test_no_results_become_part_of_an_activity(cli, orders, tmp_path, command):
    desk().save(own := tmp_path / "own")
    words = (word.format(tasks=orders.path, own=own) for word in command.split())
    done = cli(*words, "--out", own / "runs")
    assert done.code == 2 and "would lie inside" in done.err
    assert not (own / "runs").exists()


def test_the_airline_agents_are_paired_by_task(corpora, tmp_path):
    names = [f"tau2_airline_{agent}.json" for agent in ("gpt-4.1", "gpt-4.1-sft", "gpt-4o")]
    files = [corpora / "tau" / name for name in names]
    lab.import_traces("tau", files, into=tmp_path / "tasks")
    standings = lab.compare(tmp_path / "tasks", by="source", baseline=names[0]).standings["tasks"]
    raw = {file.name: json.loads(file.read_bytes())["simulations"] for file in files}
    won = {n: {s["task_id"]: s["reward_info"]["reward"] == 1 for s in raw[n]} for n in names}
    for row in standings.table.to_dicts():
        runs = raw[row["variant"]]
        assert row["passed"] == sum(won[row["variant"]].values())
        assert row["cost"] == pytest.approx(sum(s["agent_cost"] for s in runs) / len(runs))
        assert row["seconds"] == pytest.approx(sum(s["duration"] for s in runs) / len(runs))
    assert len(standings.tests) == 2
    for test in standings.tests:
        moves = [won[test.other][task] - passed for task, passed in won[names[0]].items()]
        up, down = moves.count(1), moves.count(-1)
        assert test.p == pytest.approx(stats.binomtest(up, up + down).pvalue)
        assert (test.groups, test.verdict) == (20, "too few cases to tell")


def test_pass_k_of_four_trials_agrees_with_the_benchmarks_own(corpora, tmp_path):
    lab.import_traces("tau", [corpora / "tau" / "tau1_airline_gpt-4o.json"], into=tmp_path / "t")
    (found,) = lab.compare(tmp_path / "t", by="source").standings["tasks"].pass_ks.values()
    assert [round(each.share, 3) for each in found] == [0.420, 0.273, 0.220, 0.200]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "nothing to compare"),
        (VERSIONS[:1], "nothing to compare"),
        (["no-such-activity", "--by", "version"], "no-such-activity"),
        (["--by", "sorce"], "did you mean `source`?"),
        (["--by", "llm"], "no task records a `llm`"),
        (["--by", "data.note", "--baseline", "gifts"], "did you mean `gift`?"),
        ([*VERSIONS, "--baseline", "candidate"], "the first is the baseline"),
    ],
)
def test_bad_usage_exits_2(cli, orders, tmp_path, arguments, message):
    done = cli("compare", orders.path, *arguments, "--out", tmp_path, "--no-track")
    assert done.code == 2 and message in done.err
