"""`lab replay` and `lab explain`, as a user runs them."""

# ruff: noqa: E501

import json
import shutil

import polars as pl
import pytest

import lab
from tests.workbench.shop import fail, order, shop, wins

SHOP = shop()
CAP = {"Cap": ("input.data.tier", {'"gold"': 20, "-": 10})}


@pytest.fixture
def replay(cli, stored, tmp_path):
    """Replays twenty wins, a generous win and a failure against a candidate."""
    runs = [order(SHOP, "generous", 15, tier="金"), order(SHOP, "报价-7", 30, fail, tier="gold")]
    tasks = stored(*wins(SHOP, tier="gold"), *runs)
    SHOP.save(tmp_path / "baseline")

    def run(candidate, *options):
        if isinstance(candidate, lab.Activity):
            shutil.rmtree(tmp_path / "candidate", ignore_errors=True)
            candidate.save(candidate := tmp_path / "candidate")
        folders = ("--baseline", tmp_path / "baseline", "--candidate", candidate)
        return cli("replay", tasks.path, *folders, "--out", tmp_path / "out", *options)

    run.tasks = tasks
    return run


def guarded(condition):
    return shop(requires={"draft": condition}, decisions=CAP if "Cap" in condition else None)


@pytest.mark.parametrize(
    ("condition", "gate", "code"),
    [("args.discount < 30", "pass", 0), ("false", "fail", 1), ("args.x > 1", "inconclusive", 3)],
)
def test_the_gate_is_the_exit_code_and_the_first_word(replay, tmp_path, condition, gate, code):
    outcome = replay(guarded(condition))
    verdict = json.loads((tmp_path / "out" / "verdict.json").read_text(encoding="utf-8"))
    assert (outcome.code, verdict["gate"]) == (code, gate)
    assert outcome.out.startswith(gate.upper())
    assert bool(verdict["reasons"]) == (gate != "pass")
    for counts in (verdict["wins"], verdict["failures"]):
        assert sum(counts.values()) == 2 * counts["total"]


def test_the_results_name_what_they_came_from(replay, tmp_path):
    candidate = guarded("args.discount <= Cap")
    summary = replay(candidate).out
    order_told = [
        "FAIL",
        "Wins lost: 1 of 21",
        "generous",
        "Failures caught: 1 of 1",
        "draft: args",
    ]
    assert sorted(order_told, key=summary.index) == order_told
    verdict = json.loads((tmp_path / "out" / "verdict.json").read_text(encoding="utf-8"))
    assert verdict["dataset"]["version"] == replay.tasks.version
    assert (verdict["baseline"]["hash"], verdict["candidate"]["hash"]) == (
        SHOP.hash,
        candidate.hash,
    )
    row = pl.read_parquet(tmp_path / "out" / "attempts.parquet").row(-1, named=True)
    told = [row[key] for key in ("task", "attempt", "group", "label", "baseline", "candidate")]
    assert told == ["报价-7", 1, "报价-7", "failure", "green", "blocked"]
    assert (row["change"], row["step"]) == ("caught", "draft")


def test_explain_tells_the_values_as_they_were_replayed(replay, cli, tmp_path):
    replay(guarded("args.discount <= Cap"))
    shutil.rmtree(tmp_path / "candidate")
    replay.tasks.signal("报价-7", "failure", reason="later")
    told = cli("explain", tmp_path / "out", "报价", "--trace").out
    assert told.startswith("caught  报价-7")
    for part in ("asked for draft", "args.discount = 30", "Cap = 20", "`Cap` rule 1", "case.cmmn:"):
        assert part in told
    assert "args.discount <= Cap -> false" in told
    missing = cli("explain", tmp_path / "out", "generus")
    assert (missing.code, "did you mean `generous`" in missing.err) == (2, True)


def test_a_gate_file_accepts_a_finding_by_the_printed_id(replay, tmp_path):
    candidate = guarded("args.discount <= Cap")
    id = replay(candidate).out.split("[")[1].split("]")[0]
    text = f'min_caught = 1\r\n[[accept]]\r\nid = "{id}"\r\nby = "定价主管"\r\nreason = "违规"\r\n'
    (gate := tmp_path / "gate.toml").write_bytes(text.encode("utf-8-sig"))
    outcome = replay(candidate, "--gate", gate)
    assert (outcome.code, "Accepted by 定价主管" in outcome.out) == (0, True)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("max_lost = 0\nmin_win = 5", ["unknown key `min_win`", "gate.toml:2", "`min_wins`"]),
        ("max_lost = -1", ["gate.toml:1", "greater than or equal to 0"]),
        ("must_catch = 'a'", ["`must_catch` must be a list", "gate.toml:1"]),
        ("must_catch = ['']", ["must_catch[0]"]),
        ("[accept]\nid = 'F-1'", ["`accept` must be a list", "`[[...]]`"]),
        ("max_lost = true", ["gate.toml:1", "integer"]),
        ("\nmin_wins = many", ["malformed TOML", "gate.toml:2"]),
        ("[[accept]]\nid = 'F-1'\nreason = 'fine'", ["`by` is missing", "accept[0]"]),
        ("[[accept]]\nid = 'F-1'\nby = ' '\nreason = 'fine'", ["gate.toml:3"]),
    ],
)
def test_a_bad_gate_file_is_refused(replay, tmp_path, text, told):
    (gate := tmp_path / "gate.toml").write_text(text)
    outcome = replay(SHOP, "--gate", gate)
    assert outcome.code == 2
    assert [part for part in told if part not in outcome.err] == []


@pytest.mark.parametrize(
    ("file", "old", "new", "told"),
    [
        ("case.cmmn", "args.", "arg.", ["unknown name `arg` in the precondition of `draft`", "^^^", "help: did you mean `args`?"]),
        ("case.cmmn", "&lt;= Cap", "&lt;= (", ["in the precondition of `draft`", "^"]),
        ("case.cmmn", "&lt;=", "<=", ["malformed XML", "help: "]),
        ("case.cmmn", 'sentryRef="s_draft"', 'sentryRef="s_drift"', ["s_drift"]),
        ("rules.dmn", "input.data", "inputs.data", ["`inputs`", "Cap"]),
        ("rules.dmn", "input.data.tier", "Cap", ["`Cap`"]),
        ("activity.toml", 'effect = "read"', 'effect = "peek"', ["tools.lookup.effect"]),
    ],
)  # fmt: skip
def test_a_malformed_model_exits_2_and_leaves_no_verdict(replay, tmp_path, file, old, new, told):
    replay(guarded("args.discount <= Cap + 99"))
    path = tmp_path / "candidate" / file
    path.write_text(path.read_text().replace(old, new))
    outcome = replay(tmp_path / "candidate")
    assert outcome.code == 2
    assert outcome.err.startswith("error: ")
    assert [part for part in [f"{file}:", *told] if part not in outcome.err] == []
    assert not (tmp_path / "out" / "verdict.json").exists()
    assert lab.Dataset.open(replay.tasks.path).version == replay.tasks.version


def test_a_crash_is_no_verdict(replay, monkeypatch):
    monkeypatch.setattr("lab.workbench.sitting.score", None)
    assert replay(SHOP).code == 70


def test_results_do_not_go_into_an_activity(replay, tmp_path):
    outcome = replay(SHOP, "--out", tmp_path / "baseline")
    assert (outcome.code, "part of this activity" in outcome.err) == (2, True)
    assert lab.Activity.load(tmp_path / "baseline").hash == SHOP.hash
