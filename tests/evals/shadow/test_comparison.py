"""Skills by models."""

import polars as pl
import pytest

import lab
from lab.tracking.store import Store
from tests.evals.shadow.kit import doubling, event_of, reply, sums, write_skill
from tests.llm.server import Reply


def answering(**wrong):
    """Right, but for the cases listed under a word of the skill or under the model's name."""

    def answer(request):
        told = request["messages"][0]["content"] + request["model"]
        number = event_of(request)["event"]["double"]
        is_wrong = any(word in told and number in cases for word, cases in wrong.items())
        return reply("no") if is_wrong else doubling(request)

    return answer


def compare(bench, *options, **more):
    second = write_skill(bench.folder / "new", "Be terse.")
    return bench.run("--skill", second, *options, command="compare", **more)


@pytest.mark.parametrize(
    ("wrong", "code", "said"),
    [
        ({"brief": [0]}, 0, "too few cases to tell"),
        ({"brief": range(7)}, 0, ": better"),
        ({"brief": range(7), "terse": [7]}, 1, "fails 1 case that"),
        ({"brief": range(8)}, 3, "has no win to keep"),
    ],
)
def test_gains_never_excuse_a_broken_case(bench, wrong, code, said):
    bench.write(*sums(8))
    bench.script(answering(**wrong))
    ran = compare(bench)
    assert ran.code == code
    assert said in ran.out


def test_a_providers_error_leaves_a_comparison_inconclusive(bench):
    bench.write(*sums(2))
    bench.script(doubling, Reply(status=500), doubling)
    assert compare(bench, "--retries", 0).code == 3


def test_skills_by_models_with_repeats_are_saved_and_tracked(bench, store):
    bench.write(*sums(2))
    bench.script(answering(small=[1]))
    ran = compare(bench, "--model", "openai/small", "--repeats", 2, track=True)
    assert (ran.code, len(bench.server.requests)) == (0, 16)
    saved = bench.saved("comparison.json")
    assert [row["rate"] for row in saved["variants"]] == [1, 0.5, 1, 0.5]
    assert {row["group"] for row in saved["flips"]} == {"1"}
    assert pl.read_parquet(bench.out / "trials.parquet")["skill"].n_unique() == 2
    (parent,) = Store().find("comparisons")
    assert [run.tags["mlflow.parentRunId"] for run in Store().find("evals")] == [parent.id] * 4


def test_with_one_skill_the_first_model_is_the_baseline(bench):
    bench.write(*sums(2))
    bench.script(answering(small=[1]))
    models = ["openai/large", "openai/small"]
    compared = lab.compare_skills(bench.evals, bench.skill, models, door=bench.door)
    assert (compared.gate, compared.broken) == ("fail", {"openai/small": ["1"]})
    with pytest.raises(lab.LabError, match="nothing to compare"):
        lab.compare_skills(bench.evals, bench.skill, models[0], door=bench.door)


def test_flips_and_pass_k_go_by_case_within_a_group(bench):
    bench.write(*(case | {"group": "both"} for case in sums(2)))
    bench.script(answering(brief=[0], terse=[1]))
    assert compare(bench, "--repeats", 2).code == 1
    saved = bench.saved("comparison.json")
    assert [(row["case"], row["difference"]) for row in saved["case_flips"]] == [
        ("1", -1),
        ("0", 1),
    ]
    found = [(each["k"], each["share"], each["groups"]) for each in saved["variants"][0]["pass_k"]]
    assert found == [(1, 0.5, 1), (2, 0.5, 1)]


def test_passing_fewer_trials_of_a_shaky_case_is_inconclusive(bench):
    bench.write(*sums(2))
    bench.script(*[doubling] * 3, reply("no"), *[doubling] * 2, reply("no"))
    ran = compare(bench, "--repeats", 2, "--concurrency", 1)
    assert ran.code == 3
    assert "passes fewer trials" in ran.out
