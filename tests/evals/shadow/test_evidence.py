"""An eval's folder lets the gate judge a change to a skill, and only that very change."""

import pytest

import lab
from tests.evals.shadow.kit import SKILL, doubling, reply, sums, write_skill
from tests.llm.server import Reply
from tests.workbench.shop import shop, wins

FILE, NOTES = "skills/helper/SKILL.md", "references/notes.md"
BASELINE = shop(files={FILE: SKILL.format(name="helper", body="Be long.")})


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    dataset = lab.Dataset.writer(tmp_path_factory.mktemp("tasks"))
    dataset.append([row for run in wins(BASELINE, 3) for row in run.rows])
    return dataset


@pytest.fixture
def gate(bench, tasks):
    """Replays against the baseline with the bench's skill as it then stands."""
    bench.write(*sums(3))
    bench.script(doubling)
    BASELINE.save(bench.folder / "baseline")
    (bench.folder / "gate.toml").write_text("min_wins = 3")

    def run(*evidence):
        BASELINE.set_skill(bench.skill).save(bench.folder / "candidate", force=True)
        named = {side: bench.folder / side for side in ("baseline", "candidate")}
        named |= {"gate": bench.folder / "gate.toml", "out": bench.folder / "replay"}
        options = [f"--{name}={path}" for name, path in named.items()]
        return bench.cli("replay", tasks.path, *options, *(f"--evidence={e}" for e in evidence))

    return run


def test_a_passing_eval_settles_the_change_and_no_later_one(bench, gate):
    assert gate().code == 3
    assert bench.run().code == 0
    assert gate(bench.out).code == 0
    write_skill(bench.folder, "Be rude.")
    ran = gate(bench.out)
    assert ran.code == 2
    assert bench.saved()["skill"]["hash"][:12] in ran.err


def test_only_the_candidates_arm_of_a_comparison_is_evidence(bench, gate):
    bench.run("--skill", bench.folder / "baseline", command="compare")
    new, old = (bench.out / arm["folder"] for arm in bench.saved("comparison.json")["arms"])
    assert [gate(folder).code for folder in (new, old, bench.out)] == [0, 2, 2]


@pytest.mark.parametrize("odd", [reply("no"), Reply(status=500)])
def test_an_eval_with_a_failure_or_an_error_settles_nothing(bench, gate, odd):
    bench.write(*sums(4))
    bench.script(odd, doubling)
    bench.run("--retries", 0)
    assert gate(bench.out).code == 3


@pytest.mark.parametrize(
    ("cases", "top", "options"),
    [
        (sums(2), {}, ["--repeats", 2]),
        (sums(4), {}, ["--case", 0, "--case", 1, "--case", 2]),
        (sums(3), {"skill_name": "other"}, []),
        ([sums(1)[0] | {"id": n} for n in range(3)], {}, []),
    ],
    ids=["too few cases", "chosen cases", "another skill's cases", "copies of a case"],
)
def test_a_thin_pass_settles_nothing(bench, gate, cases, top, options):
    bench.write(*cases, **top)
    assert bench.run(*options).code == 0
    assert gate(bench.out).code == 3


def test_a_new_reference_must_have_been_read(bench, gate):
    write_skill(bench.folder, files={NOTES: "Double it."})
    assert (bench.run().code, gate(bench.out).code) == (0, 3)
    read = {"action": "read_skill_file", "payload": {"path": NOTES}}
    bench.script(lambda request: read if len(request["messages"]) == 2 else doubling(request))
    assert (bench.run("--no-cache").code, gate(bench.out).code) == (0, 0)
