"""The explorer's kernel side, driven by the messages that its page sends."""

import json
import shutil

import lxml.html
import pytest

import lab
from lab.memory.columns import Row
from tests.workbench.shop import fail, order, shop, win

BASELINE = shop(
    requires={"draft": "args.discount <= Cap"},
    criteria={"drafted": "sales.order.discount != null"},
    decisions={"Cap": ("input.data.size", {"> 100": 60, "-": 50})},
)
STRICT = "draft: args.discount <= 20"


class Page:
    def __init__(self, explorer):
        self.explorer = explorer

    def send(self, action, value=None, **more):
        content = {"action": action, "value": value, **more}
        data = {"method": "custom", "content": content}
        self.explorer.comm.handle_msg({"content": {"data": data}, "buffers": []})

    def part(self, name):
        html = self.explorer.get_state()[f"_{name}"]
        return lxml.html.fragment_fromstring(html, create_parent=True)

    def text(self, name):
        return " ".join(" ".join(self.part(name).itertext()).split())

    def tasks(self):
        return [json.loads(value) for value in self.part("listing").xpath("//tr/@data-value")]

    def edit(self, title, *texts):
        (key,) = self.part("editor").xpath("//option[starts-with(., $title)]/@value", title=title)
        self.send("choose", json.loads(key))
        self.send("apply", json.loads(key), texts=list(texts))


def record(path):
    """Wins with discounts from 1 to 30, and failures at 25, 35 and 45."""
    runs = [order(BASELINE, f"w{n}", n, win, size=n) for n in range(1, 31)]
    runs += [order(BASELINE, f"f{n}", n, fail, size=n) for n in (25, 35, 45)]
    tasks = lab.Dataset.writer(path)
    tasks.append([row for run in runs for row in run.rows])
    return tasks


def replayed(tasks, **options):
    return lab.replay(
        tasks.path, BASELINE, BASELINE.require("draft", "args.discount <= 20"), **options
    )


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return replayed(record(tmp_path_factory.mktemp("explorer") / "tasks"))


@pytest.fixture
def page(result):
    return Page(result.explore())


def test_it_opens_on_the_gravest_attempt_and_sends_one_page(page):
    assert page.tasks() == [f"w{n}" for n in range(21, 31)]
    assert "1 to 10 of 33 attempts" in page.text("listing")
    assert page.text("timeline").startswith("Task w21")


def test_pages_stop_at_either_end(page):
    page.send("turn", 10)
    assert page.tasks()[:4] == ["f25", "f35", "f45", "w1"]
    page.send("turn", 999)
    assert page.tasks() == ["w18", "w19", "w20"]
    page.send("turn", -5)
    assert page.tasks()[0] == "w21"


def test_filters_combine_and_count_what_each_choice_would_leave(page):
    page.send("turn", 20)
    page.send("filter", "win", column="label")
    page.send("search", " W2")
    assert page.tasks() == [*(f"w{n}" for n in range(21, 30)), "w2"]
    assert "Change any lost (9) kept (2)" in page.text("facets")
    page.send("filter", "kept", column="change")
    assert list(page.explorer.attempts["task"]) == page.tasks() == ["w2", "w20"]
    page.send("search", "w.(")
    assert page.text("listing") == "No attempt passes these filters."
    assert "kept (0)" in page.text("facets")


@pytest.mark.parametrize(
    ("title", "texts", "lost", "caught"),
    [
        (STRICT, ["args.discount <= 30"], 0, 2),
        (STRICT, [" "], 0, 0),
        ("drafted:", ["sales.order.discount > 2"], 12, 3),
        ("drafted:", [""], 10, 3),
        ("Cap, rule 2", ["-", "15"], 15, 3),
        ("A new precondition of lookup", ["input.data.size > 1"], 11, 3),
        ("A new criterion", ["够大", "input.data.size > 3"], 13, 3),
    ],
)
def test_an_edit_scores_as_a_replay_of_it_would(page, result, title, texts, lost, caught):
    page.edit(title, *texts)
    edited = page.explorer.result
    assert (edited.wins["lost"], edited.failures["caught"]) == (lost, caught)
    assert f"Wins lost {lost} of 30" in page.text("score")
    assert f"{edited.gate.upper()} on all 33 tasks, as edited" in page.text("score")
    same = lab.replay(result.dataset, BASELINE, page.explorer.candidate)
    assert edited.verdict == same.verdict


def test_edits_pile_up_and_are_undone_in_turn(page, result):
    page.edit(STRICT, "args.discount <= 30")
    assert "10 fewer was 10" in page.text("score")
    assert "a win: ✓ kept" in page.text("timeline")
    assert page.part("editor").find(".//textarea").value.strip() == "args.discount <= 30"
    page.edit("draft: args.discount <= 30", "args.discount <= 28")
    for lost in (2, 0, 10):
        assert page.explorer.result.wins["lost"] == lost
        page.send("undo")
    assert page.explorer.result is result


@pytest.mark.parametrize(
    ("text", "cause"),
    [("arg.discount < 9", "did you mean `args`"), ("args.discount <= 20", "says already")],
)
def test_a_bad_edit_is_explained_and_changes_nothing(page, result, text, cause):
    page.edit(STRICT, text)
    assert cause in page.text("problem")
    assert page.explorer.result is result
    page.send("turn", 10)
    assert not page.text("problem")


def test_an_edit_is_held_to_the_same_gate_file(result):
    page = Page(replayed(result.dataset, gate=lab.GatePolicy(must_catch=["f25"])).explore())
    page.edit(STRICT, "args.discount <= 30")
    assert [reason.code for reason in page.explorer.result.reasons] == ["must_catch"]


def test_a_sample_gives_no_verdict_and_only_the_last_edit_is_scored_in_full(tmp_path):
    result = replayed(record(tmp_path / "tasks"))
    page = Page(result.explore(sample=10))
    page.edit(STRICT, "args.discount <= 10")
    page.edit("draft: args.discount <= 10", "args.discount <= 30")
    score, was = page.text("score"), sum(task in page.tasks() for task in lost_in(result))
    assert "SAMPLE, NOT A VERDICT These figures are from 10 of 33 tasks" in score
    assert f"{was} fewer was {was}" in score
    assert not {"PASS", "FAIL", "INCONCLUSIVE"} & set(score.split())
    assert "of 10 attempts in the sample" in page.text("listing")

    edited = page.explorer.result
    assert (edited.gate, edited.wins["kept"], edited.dataset.selection) == ("pass", 30, {})
    assert len(edited.candidate.increments) == 3
    assert "PASS on all 33 tasks" in page.text("score")
    assert "sample" not in page.text("score") + page.text("listing") + page.text("rules")

    page.send("undo")
    assert "SAMPLE" in page.text("score")
    page.explorer.close()
    with pytest.raises(lab.LabError, match="closed before its replay ended"):
        _ = page.explorer.result


def test_a_dataset_that_remembers_its_replay_needs_no_sample(tmp_path):
    candidate = BASELINE.require("draft", "args.discount <= 20")
    page = Page(lab.replay(record(tmp_path / "tasks"), BASELINE, candidate).explore(sample=10))
    page.edit(STRICT, "args.discount <= 30")
    assert "PASS on all 33 tasks" in page.text("score")


def lost_in(result):
    return result.attempts.filter(change="lost")["task"]


def test_a_full_replay_that_breaks_off_leaves_the_sample_marked(tmp_path):
    page = Page(replayed(record(tmp_path / "tasks")).explore(sample=10))
    page.edit(STRICT, "args.discount <= 30")
    shutil.rmtree(tmp_path / "tasks")
    with pytest.raises(lab.LabError, match="cannot be read"):
        _ = page.explorer.result
    assert "SAMPLE, NOT A VERDICT" in page.text("score") and "broke off" in page.text("score")


def test_a_sample_holds_whole_groups(tmp_path):
    tasks = record(tmp_path / "tasks")
    signals = [
        Row(f"w{n}", None, "signal", "", "win", {}, None, None, f"g{n % 5}") for n in range(1, 31)
    ]
    tasks.append(signals)
    page = Page(replayed(tasks).explore(sample=4))
    page.edit(STRICT, "args.discount <= 30")
    page.explorer.close()
    wins = [int(task[1:]) for task in page.tasks() if task[0] == "w"]
    assert len(wins) == 6 and len({number % 5 for number in wins}) == 1


def test_a_replay_of_no_tasks_can_be_opened(tmp_path):
    page = Page(replayed(lab.Dataset.create(tmp_path / "tasks")).explore())
    assert (page.tasks(), page.text("timeline")) == ([], "")
