"""What the views of a replay say."""

import shlex

import polars as pl
import pytest

import lab
from lab import report
from tests.report.kit import CHINESE, capped, parsed, rows, said, text_of
from tests.workbench.shop import order, shop, task, win


def test_a_failing_verdict_gives_each_reason_and_owns_up_to_waivers(result):
    text = said(report.verdict(result))
    assert "FAIL" in text and "No. This candidate must not ship." in text
    assert "It loses 3 wins." in text and "loses 3 of them" in text
    assert "History cannot judge 2 wins" in text and "max_turns" in text
    assert "Wins lost 4 of 24" in text and "1 with a waiver" in text


def test_a_pass_says_what_it_rests_on(passing):
    text = said(report.verdict(passing))
    assert "PASS" in text and "It keeps 24 of 24 recorded wins." in text
    assert "It newly catches 1 of 3" in text and "No attempt hit 1 of the 2 rules" in text


def test_a_lenient_pass_shows_the_wins_that_it_loses(result):
    policy = lab.GatePolicy(max_lost=2)
    lenient = lab.replay(result.dataset, result.baseline, capped(result.baseline, 22), gate=policy)
    assert lenient.passed
    assert "It loses 2 wins, and the gate allows 2." in said(report.verdict(lenient))
    assert "Lost in replay: 2" in said(report.lost(lenient, examples=0))


def test_a_replay_of_nothing_labelled_is_drawn_as_inconclusive(tmp_path):
    base = shop()
    lab.Dataset.writer(tmp_path / "tasks").append(task(base, "open").rows)
    text = said(lab.replay(tmp_path / "tasks", base, base))
    assert "INCONCLUSIVE" in text and "for want of a label: 1 attempt" in text


def test_lost_wins_are_listed_with_their_ids_and_the_waived_one_apart(result):
    lost = result.concerns.filter(kind="lost")
    standing, waived = lost.filter(accepted=False)["id"], lost.filter("accepted")["id"][0]
    text = said(report.lost(result))
    assert all(id in text for id in standing) and waived not in text
    assert "args.discount = 22" in text
    lapsed, accepted = rows(parsed(report.waivers(result)))
    assert "lapsed" in lapsed[0] and waived in accepted[0] and accepted[2:] == [CHINESE, CHINESE]


def test_a_short_list_says_what_it_left_out_and_keeps_every_cause(result):
    assert "Left out: 2 of 3 attempts" in said(report.lost(result, limit=1, examples=0))
    text = said(report.unknowns(result, limit=2, examples=0))
    assert "never recorded" in text and "pseudonym" in text and "Left out" not in text


def test_rules_coverage_and_hits(result):
    assert [row[1:] for row in rows(parsed(report.rules(result)))] == [["2", "4"]]
    guards, table = map(rows, parsed(report.coverage(result)).xpath(".//table"))
    assert [row[2] for row in guards] == ["23", "22", "22"]
    assert [row[-1] for row in table] == ["26", "○ none"]


def test_a_diff_marks_changed_added_and_removed_cells(result):
    base = result.baseline.add_rule(CHINESE, ['"old"', 1], at=2)
    new = capped(base, 20).add_rule(CHINESE, ['"new"', 2], at=1).remove_rule(CHINESE, 3)
    table = parsed(lab.diff(base, new)).xpath(".//figure")[0]
    assert [text_of(cell) for cell in table.find_class("changed")] == ["50 → 20"]
    assert [row[-1] for row in rows(table)] == ["● added", "● changed", "", "● removed"]


def test_a_timeline_marks_the_first_difference_and_shows_both_sides(result):
    root = parsed(result.explain(f"{CHINESE}bad30"))
    (first,) = root.find_class("first")
    _, recorded, baseline, candidate = map(text_of, first)
    assert text_of(first.getprevious()) == "▼ First difference"
    assert recorded.startswith("Asked for draft") and "goes along" in baseline
    assert "refuses it" in candidate and "args.discount = 30" in candidate
    assert "never differ" in said(result.explain(f"{CHINESE}5"))


def test_an_inherited_finding_is_not_the_first_difference(tmp_path):
    base = shop(requires={"lookup": "false"})
    lab.Dataset.writer(tmp_path / "tasks").append(order(shop(), "t", 30).rows)
    result = lab.replay(tmp_path / "tasks", base, base.require("draft", "args.discount < 9"))
    assert "Asked for draft" in text_of(parsed(result.explain("t")).find_class("first")[0])


def test_a_long_task_is_cut_around_its_finding(tmp_path):
    base = shop()
    run = task(base, "long")
    for number in range(400):
        run.step("lookup", {"n": number}, {"text": "x" * 10_000})
    lab.Dataset.writer(tmp_path / "tasks").append(win(run).rows)
    result = lab.replay(tmp_path / "tasks", base, base.require("lookup", "args.n != 390"))
    explanation = result.explain("long")
    assert "{n: 390}" in text_of(parsed(explanation).find_class("first")[0])
    assert "rows left out" in said(explanation) and len(explanation._repr_html_()) < 400_000


def test_slices_by_a_column_and_by_a_field(result):
    by_source = lab.slices(result, "source").frame
    assert by_source.select("wins", "lost", "caught").rows() == [(12, 2, 1), (12, 2, 1)]
    by_size = lab.slices(result, "input.data.size").frame
    assert by_size["slice"][0] == "0 to 3" and by_size.height == 8
    assert by_size.select(pl.col("attempts", "lost", "caught").sum()).row(0) == (27, 4, 2)
    assert rows(parsed(lab.slices(result, "input.data.absent")))[0][:2] == ["no value", "27"]
    days = lab.slices(result, 'date("2026-01-01") + duration("P1D") * input.data.size').frame
    assert days["slice"][1] == "week of 2026-01-05"
    with pytest.raises(lab.LabError, match="did you mean `input`"):
        lab.slices(result, "inputs.data.size")


def test_a_sweep_agrees_with_a_replay_of_each_value(result):
    tasks, base = result.dataset, result.baseline
    sweep = lab.sweep(tasks, base, lambda limit: capped(base, limit), [10, 20, 25, 35])
    assert sweep.frame.rows() == [
        (10, 2, 14, 0, "fail"),
        (20, 2, 4, 0, "fail"),
        (25, 1, 0, 0, "pass"),
        (35, 0, 0, 0, "pass"),
    ]
    assert lab.replay(tasks, base, sweep.best.candidate).failures["caught"] == 1
    dots = parsed(sweep).xpath(".//circle")
    assert sorted(text_of(dot) for dot in dots if "passes" in dot.classes) == [
        "25: catches 1, loses 0",
        "35: catches 0, loses 0",
    ]
    with pytest.raises(lab.LabError, match="from 1 to 200 values"):
        lab.sweep(tasks, base, lambda limit: base, range(10**9))


def test_the_command_in_the_report_reproduces_the_verdict(result, cli, tmp_path, monkeypatch):
    tasks = result.dataset.select(source=CHINESE + "a")
    chosen = lab.replay(tasks, result.baseline, capped(result.baseline, 20))
    chosen.save(tmp_path)
    monkeypatch.chdir(tmp_path)
    command = parsed(report.reproduction(chosen)).findtext(".//pre").replace("\\\n", "")
    assert cli(*shlex.split(command)[1:]).code == 1
    assert lab.open_replay("again").attempts.equals(chosen.attempts)
