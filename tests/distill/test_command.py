import json

import pytest

import lab


@pytest.fixture
def distill(cli, refunds, tmp_path):
    tasks, baseline = refunds
    start = ("distill", tasks.path, "--activity", baseline.origin, "--out", tmp_path / "out")
    return lambda *options: cli(*start, *options)


def test_the_folder_goes_through_the_gate(cli, distill, refunds, tmp_path):
    (tasks, baseline), out = refunds, tmp_path / "out"
    outcome = distill("--no-track")
    assert outcome.code == 0
    assert "Refuse `refund` when args.amount > 600." in outcome.out
    assert "held out: catches" in outcome.out
    (proposal,) = json.loads((out / "proposals.json").read_text())["proposals"]
    assert set(lab.GatePolicy.load(out / "gate.toml").must_catch) == set(proposal["cites"]) != set()
    replay = ("replay", tasks.path, "--baseline", baseline.origin, "--out", tmp_path / "gate")
    assert cli(*replay, "--gate", out / "gate.toml", "--candidate", out / "candidate").code == 0
    assert cli(*replay, "--gate", out / "gate.toml", "--candidate", baseline.origin).code == 1


def test_distilling_twice_adds_nothing(distill, store):
    assert "New lessons: none" not in distill().out
    lessons, proposals = lab.lessons(), lab.proposals()
    assert "New lessons: none" in distill().out
    assert (lab.lessons(), lab.proposals()) == (lessons, proposals)
    assert len(proposals) == 1


def test_what_a_person_changed_in_the_folder_is_not_lost(distill, tmp_path):
    gate, manual = tmp_path / "out" / "gate.toml", tmp_path / "out" / "candidate" / "manual.md"
    distill("--no-track")
    gate.write_text("min_wins = 50  # agreed\n" + gate.read_text())
    manual.write_text("My own words.\n" + manual.read_text())
    outcome = distill("--no-track")
    assert outcome.code == 2
    assert "--force" in outcome.err
    assert distill("--no-track", "--force", "--label", "win").code == 0
    assert gate.read_text() == "min_wins = 50  # agreed\nmust_catch = []\n"
    assert not list((tmp_path / "out" / "increments").iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--hold-out", "20"), "a share from 0 to below 1"),
        (("--support", "1"), "at least 2"),
        (("--policy", "policy.md"), "but no model"),
        (("--model", "openai/test", "--policy", "absent.md"), "cannot read the policy"),
    ],
)
def test_bad_options_write_nothing(distill, tmp_path, options, message):
    outcome = distill(*options)
    assert outcome.code == 2
    assert message in outcome.err
    assert not (tmp_path / "out").exists()
