"""What differs between two activities, hand-edited ones too."""

# ruff: noqa: E501

import json
from itertools import combinations

import pytest

import lab
from tests.cmmn.building import item, xml
from tests.workbench.shop import STEPS, shop

CAP = {"Cap": ("input.data.tier", {'"gold"': 20, "-": 10})}
OLD = shop(requires={"draft": "args.discount <= Cap and args.note != null"}, decisions=CAP)


def edited(file, old, new, activity=OLD):
    assert old.encode() in activity.files[file]
    return activity.with_files(
        {**activity.files, file: activity.files[file].replace(old.encode(), new.encode())}
    )


def told(new, old=OLD):
    return [(difference.sort, difference.text) for difference in lab.diff(old, new)]


@pytest.mark.parametrize(
    ("file", "old", "new", "sort", "words"),
    [
        ("case.cmmn", "&lt;= Cap", "&lt; Cap", "guard", "changes from: args.discount <= Cap; to: args.discount < Cap"),
        ("case.cmmn", " and args.note != null", "", "guard", "of `draft` loses: args.note != null"),
        ("case.cmmn", "!= null", "!= null and args.n = 1", "guard", "gains: args.n = 1"),
        ("case.cmmn", "<repetitionRule/>", "", "guard", "when the step `lookup` runs is changed"),
        ("case.cmmn", '<task id="t_send"/>', '<humanTask id="t_send"/>', "unjudged", "`send` was a task and is a human"),
        ("case.cmmn", '<task id="t_send"/>', '<task id="t_send"><documentation>Always.</documentation></task>', "unjudged", "the step `send` changes in"),
        ("rules.dmn", ">20<", ">25<", "decision", "in the table `Cap`, rule 1 changes"),
        ("rules.dmn", ">20<", ">25<", "guard", "reads a decision that changed: args.discount <= Cap"),
        ("rules.dmn", "FIRST", "COLLECT", "decision", "hit policy"),
        ("activity.toml", '["notify"]', '["notify", "send"]', "unjudged", "`send` may now act before release"),
        ("activity.toml", 'effect = "read"', 'effect = "write"', "unjudged", "the tool `lookup` changes in `effect`"),
        ("activity.toml", 'name = "shop"', 'name = "shop"\nmax_calls = 9', "unjudged", "`max_calls` is new"),
        ("manual.md", "send it", "never send it", "unjudged", "the manual is edited"),
    ],
)  # fmt: skip
def test_each_edit_is_told_and_sorted(file, old, new, sort, words):
    assert any(found == sort and words in text for found, text in told(edited(file, old, new)))


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("case.cmmn", "s_draft", "sentry_7"),
        ("case.cmmn", "Cap and args", "Cap /* why */\n  and args"),
        ("rules.dmn", "<rule>", "<!-- a note --><rule>"),
        ("activity.toml", "[tools.send]", "# Mail.\n[tools.send]"),
        ("activity.toml", 'name = "shop"', 'name = "shop"\nversion = 2'),
        ("manual.md", "an order and", "an order\nand"),
    ],
)
def test_layout_ids_and_comments_are_cosmetic(file, old, new):
    assert {sort for sort, _ in told(edited(file, old, new))} == {"cosmetic"}


def test_line_endings_do_not_make_another_version():
    windows = OLD.with_files(
        {name: data.replace(b"\n", b"\r\n") for name, data in OLD.files.items()}
    )
    assert (windows.hash, lab.diff(OLD, windows)) == (OLD.hash, [])


def test_an_increment_does_not_count_as_editing_the_manual():
    amended = OLD.require("send", "args.total > 0")
    assert "args.total > 0" in amended.manual
    assert {sort for sort, _ in told(amended)} == {"guard", "cosmetic"}
    smuggled = edited("manual.md", "## Preconditions", "## Preconditions\nGive half off.", amended)
    assert "unjudged" in {sort for sort, _ in told(smuggled)}


def test_what_people_or_live_tools_judge_is_unjudged():
    review = "[criteria.tone]\nlevel = 'L4'\nreviewer = 'lead'\ntext = 'Polite.'\n"
    assert [sort for sort, _ in told(shop(), shop(contract=review))] == ["unjudged"]
    evidence = "[criteria.seen]\nlevel = 'L3'\ntool = 'lookup'\ncondition = 'output.n < Cap'\n"
    old = shop(contract=evidence, decisions=CAP, requires={"draft": "args.discount < Cap"})
    assert (
        "unjudged",
        "the decision `Cap` changes, and a mapping or an L3 criterion reads it",
    ) in told(edited("rules.dmn", ">20<", ">25<", old), old)


def test_the_command_groups_differences_by_sort(cli, tmp_path):
    shop().save(tmp_path / "a")
    shop(steps=(*STEPS, "核对"), files={"notes.txt": "hello"}).save(tmp_path / "b")
    text = cli("diff", tmp_path / "a", tmp_path / "b").out
    assert (
        text.index("the step `核对` is new") < text.index("cannot judge") < text.index("notes.txt")
    )
    rows = json.loads(cli("diff", tmp_path / "a", tmp_path / "b", "--json").out)
    assert [row["sort"] for row in rows] == ["guard", "unjudged"]
    assert cli("diff", tmp_path / "a", tmp_path / "a").out == "The two activities are the same.\n"


@pytest.mark.parametrize(
    "rules", list(combinations(["manual", "required", "repeat", "discretionary"], 2))
)
@pytest.mark.parametrize(
    "texts", [("input.data.x", "input.data.y"), ("?It is late.", "?It is big.")]
)
def test_conditions_that_swap_their_rules_are_a_difference(rules, texts):
    old, new = (
        lab.Activity({"activity.toml": b'name = "a"', "case.cmmn": model.encode()}, "a")
        for model in (
            xml(item("A", **dict(zip(rules, order, strict=True)))) for order in (texts, texts[::-1])
        )
    )
    differences = told(new, old)
    assert len(differences) >= 2
    assert all(sort != "cosmetic" and " rule of `A` " in text for sort, text in differences)
