"""`lab rerun` against a model on loopback."""

import json
import re

import polars as pl
import pytest

from lab.tracking.store import Store
from tests.evals.rerun.desk import MENDED, desk
from tests.llm.server import Reply


def model(request):
    """Prices an order as the skill in its prompt says. The one called `greedy` adds 5."""
    prompt = request["messages"][-1]["content"]
    if not (times := re.search(r"Charge (\d+) times", prompt)):
        return Reply(tool=("use_skill", {"name": "pricing"}))
    order = re.search(r"订-\d+", prompt)[0]
    if not (price := re.search(r'"price":(\d+)', prompt)):
        return Reply(tool=("look_up", {"id": order}))
    if "drafts shop.order" not in prompt:
        patch = {"amount": int(price[1]) * int(times[1]) + 5 * (request["model"] == "greedy")}
        return Reply(tool=("write", {"object": "shop.order", "patch": patch}))
    return Reply(tool=("submit", {}) if "asks for notify" in prompt else ("notify", {"to": order}))


@pytest.fixture
def command(cli, history, server, tmp_path):
    server.answer = model
    desk(MENDED).save(tmp_path / "candidate")

    def run(*options, track=False):
        fixed = "--activity", tmp_path / "candidate", "--out", tmp_path / "out", "--retries", 0
        tracking = "--track" if track else "--no-track"
        return cli("rerun", history.path, *fixed, "--api-base", server.url, tracking, *options)

    return run


def test_two_models_are_compared_and_tracked(command, store, tmp_path):
    models = "--model", "openai/fair", "--model", "openai/greedy"
    tasks = "--task", "t4", "--task", "t5"
    done = command(*models, *tasks, "--repeats", 2, "--price", "1,2", track=True)
    assert done.code == 1
    assert "Wins broken: 4 of 8" in done.out and "openai/fair: pass^1 100.0%" in done.out
    assert "openai/greedy against openai/fair: too few cases to tell" in done.out
    runs = pl.read_parquet(tmp_path / "out" / "runs.parquet")
    # Were repeats to share replies, more than the prompts that every task shares would be cached.
    assert runs.select("calls", "cached", "tokens").unique().rows() == [(5, 0, 600)]
    assert runs["cost"].to_list() == pytest.approx([5 * 140e-6] * 8)
    (run,) = Store().find("reruns")
    with Store().client() as client:
        metrics = client.get_run(run.id).data.metrics
    assert (metrics["wins.broke"], metrics["1_openai_fair.rate"]) == (4, 1)
    assert metrics["2_openai_greedy.tokens"] == 600


def test_after_an_error_the_same_command_resumes_and_then_the_cache_is_enough(command, server):
    options = "--model", "openai/fair", "--task", "t5"
    server.answer = lambda r: Reply(status=500) if len(server.requests) > 3 else model(r)
    failed = command(*options)
    assert failed.code == 3 and "the provider failed in 1 run" in failed.out
    server.answer = model
    assert "Calls: 5 (3 from the cache)" in command(*options).out
    done = command(*options, "--cache-only", "--timelines")
    assert (done.code, len(server.requests)) == (0, 6)
    assert "asks for notify" in done.out


def test_a_spending_cap_leaves_runs_in_error(command, server):
    done = command("--model", "openai/fair", "--task", "t5", "--max-tokens", 10)
    assert (done.code, server.requests) == (3, [])


@pytest.mark.parametrize(("finish", "code"), [("stop", 1), ("length", 3)])
def test_a_reply_that_was_cut_off_breaks_no_win(command, server, finish, code):
    server.script(Reply("Let me think", finish=finish))
    assert command("--model", "openai/fair", "--task", "t5").code == code


def test_the_model_never_sees_the_verdict_on_the_attempt_that_it_redoes(command, server):
    command("--model", "openai/fair", "--task", "t0", "--from", 0)
    assert server.requests and "Gifts cost 1." not in json.dumps(server.requests)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--from refusl", "did you mean `refusal`?"),
        ("--from 3", "name the task with `--task`"),
        ("--from 900 --task t5", "cannot be re-run from entry 900"),
        ("--repeats 0", "`--repeats` must be from 1 to 1,000"),
        ("--sample 0", "`--sample` must be at least 1"),
        ("--model openai/fair", "`openai/fair` is named twice"),
        ("--reviewer openai/fair", "cannot review its own work"),
        ("--mocks nowhere.toml", "cannot read the mocks"),
        ("--skill nowhere", "there is no `SKILL.md`"),
        ("--mocks {folder}/mocks.toml", "did you mean `look_up`?"),
        ("--out {folder}/candidate/runs", "would lie inside"),
    ],
)
def test_bad_usage_exits_2_before_any_call(command, server, tmp_path, options, message):
    (tmp_path / "mocks.toml").write_text('[[mock]]\nstep = "lookup"\noutput = 1')
    done = command("--model", "openai/fair", *options.format(folder=tmp_path).split())
    assert (done.code, server.requests) == (2, [])
    assert message in done.err


def test_a_case_needs_a_model(command):
    assert "name one with `--model`" in command().err
