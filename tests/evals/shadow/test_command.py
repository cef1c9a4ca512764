"""`lab skill eval` against a server that answers well, badly, late or not at all."""

import signal
import threading

import polars as pl
import pytest

import lab
from lab.tracking.store import Store
from tests.evals.shadow.kit import doubling, event_of, reply, sums
from tests.llm.server import Reply

NOW = {"Retry-After": "0"}
RIGHT = '{"action": "reply", "payload": {"text": "0"}}'


@pytest.mark.parametrize(
    ("answers", "code", "said"),
    [
        ([RIGHT], 0, "Eval: pass"),
        ([reply("5")], 1, '`^0$` is not found in "5"'),
        (["It is 0."], 1, "the answer is not JSON"),
        ([RIGHT[:-1]], 1, "the answer is not JSON"),
        ([""], 1, "the answer is empty"),
        ([Reply(None)], 1, "the answer is empty"),
        ([Reply(RIGHT, delay=0.1)], 0, "Eval: pass"),
        ([Reply(RIGHT, delay=9, headers=NOW)], 3, "raise `--timeout`"),
        ([Reply(status=429, headers=NOW), RIGHT], 0, "Eval: pass"),
        ([Reply(status=429, headers=NOW)], 3, "lower `--concurrency`"),
        ([Reply(status=500, headers=NOW), RIGHT], 0, "Eval: pass"),
        ([Reply(status=500, headers=NOW)], 3, "the model gave no answer"),
        ([Reply(raw=b"<html>")], 3, "the model gave no answer"),
        ([Reply(RIGHT, finish="length")], 3, "raise `--max-reply-tokens`"),
    ],
)
def test_each_kind_of_reply_ends_in_the_gates_exit_code(bench, answers, code, said):
    bench.write(*sums(1))
    bench.script(*answers)
    is_late = getattr(answers[0], "delay", 0) > 1
    ran = bench.run(*(("--timeout", 0.2, "--retries", 0) if is_late else ("--retries", 1)))
    assert (ran.code, ran.err) == (code, "")
    assert said in ran.out
    assert bench.saved()["gate"] == {0: "pass", 1: "fail", 3: "inconclusive"}[code]
    passed = pl.read_parquet(bench.out / "trials.parquet")["passed"]
    assert passed.to_list() == [{0: True, 1: False, 3: None}[code]]


def test_an_error_is_in_no_rate_and_only_it_is_asked_again(bench):
    bench.write(*sums(4))
    bench.script(doubling, Reply(status=500), doubling)
    ran = bench.run("--retries", 0)
    assert ran.code == 3
    assert "Passed: 3 of 3" in ran.out
    assert (bench.run().code, len(bench.server.requests)) == (0, 5)


def test_an_interrupted_run_leaves_no_result_and_resumes(bench):
    def interrupt(request):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return Reply(status=500, delay=0.2)

    bench.write(*sums(1))
    bench.script(*[doubling] * 3, interrupt, doubling)
    assert bench.run().code == 0
    bench.write(*sums(6))
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert bench.run("--concurrency", 1).code == 130
    finally:
        signal.signal(signal.SIGINT, inherited)
    assert not (bench.out / "eval.json").exists()
    ran = bench.run("--concurrency", 1)
    assert ran.code == 0
    assert "Calls: 6 (3 from the cache)" in ran.out
    asked = [event_of(request)["event"]["double"] for request in bench.server.requests]
    assert asked == [0, 1, 2, 3, 3, 4, 5]


def test_the_cache_alone_answers_until_the_skill_changes(bench):
    bench.write(*sums(2))
    bench.script(doubling)
    assert bench.run("--repeats", 2).code == 0
    assert bench.run("--repeats", 2, "--cache-only").code == 0
    assert bench.run("--repeats", 3, "--cache-only").code == 3
    with (bench.skill / "SKILL.md").open("a") as file:
        file.write("Be kind.\n")
    assert bench.run("--cache-only").code == 3
    assert len(bench.server.requests) == 4


def test_a_cap_that_stops_the_run_makes_it_inconclusive(bench):
    bench.write(*sums(20))
    bench.script(doubling)
    ran = bench.run("--max-tokens", 3000, "--max-reply-tokens", 50)
    assert ran.code == 3
    assert "the spending cap is reached" in ran.out
    assert 0 < bench.saved()["cases"]["passed"] == len(bench.server.requests) < 20


def test_one_bad_repeat_fails_its_case(bench):
    bench.write(*sums(2))
    bench.script(doubling, reply("no"), doubling)
    ran = bench.run("--repeats", 3, "--concurrency", 1)
    assert ran.code == 1
    assert "(1 of 3)" in ran.out
    assert "pass^3 50.0%" in ran.out
    assert bench.saved()["loaded"] == {"SKILL.md": 1}


def test_the_result_is_stamped_and_tracked_without_the_key(bench, store, monkeypatch):
    key = "zq81-private-4417"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    bench.write(*sums(3))
    bench.script(doubling, reply(key), Reply(f"bad {key}", status=401))
    ran = bench.run("--concurrency", 1, "--price", "1,10", track=True)
    skill = bench.saved()["skill"]
    assert skill["version"] == "1.10"
    assert skill["hash"] in bench.cli("skill", "check", bench.skill).out
    (run,) = Store().find("evals")
    assert (run.params["skill.hash"], run.tags["gate"]) == (skill["hash"], "fail")
    with Store().client() as client:
        metrics = client.get_run(run.id).data.metrics
    assert (metrics["rate"], metrics["error"], metrics["tokens"]) == (0.5, 1, 240)
    assert metrics["cost"] == pytest.approx(600e-6)
    assert bench.server.keys[0] == f"Bearer {key}"
    kept = [path.read_bytes() for path in bench.folder.rglob("*") if path.is_file()]
    assert key.encode() not in b"".join(kept) + (ran.out + ran.err).encode()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--repeats", 0], "at least 1"),
        (["--concurrency", 0], "from 1 to 256"),
        (["--case", 7], "there is no case `7`"),
        (["--judge", "other/LOCAL"], "cannot judge its own answers"),
        (["--skill", "nowhere"], "there is no such folder"),
        (["--max-cost", 1], "price is unknown"),
    ],
)
def test_bad_usage_exits_2_and_leaves_no_earlier_pass(bench, options, cause):
    bench.write(*sums(1))
    bench.script(doubling)
    assert bench.run().code == 0
    ran = bench.run(*options)
    assert (ran.code, len(bench.server.requests)) == (2, 1)
    assert cause in ran.err
    assert not (bench.out / "eval.json").exists()


def test_results_cannot_go_into_the_skill(bench):
    bench.write(*sums(1))
    with pytest.raises(lab.LabError, match="would lie inside"):
        lab.eval_skill(bench.evals, bench.skill, "openai/a", out=bench.skill / "o", door=bench.door)
