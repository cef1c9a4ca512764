"""The statistics against scipy, and their intervals against simulated, grouped data."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from lab.evals import statistics
from lab.workbench.rates import student

SIMULATIONS = 200
LEAST_COVER = 0.91
"""95%, less two and a half standard errors of a share seen in that many simulations."""


def runs_of(passes, counts, variant="a"):
    """From the passes and the runs of each group."""
    passes, counts = np.broadcast_arrays(passes, counts)
    group = np.repeat(np.arange(len(counts)), counts)
    rank = np.arange(len(group)) - np.repeat(np.cumsum(counts) - counts, counts)
    return pl.DataFrame({"variant": variant, "group": group, "passed": rank < passes[group]})


def paired(base, other, counts=1):
    runs = pl.concat([runs_of(base, counts), runs_of(other, counts, "b")])
    return statistics.compare(runs)[0]


def chances(random, groups, mean, likeness):
    """Each group's own chance to pass. `likeness` is the correlation within a group."""
    weight = 1 / likeness - 1
    return random.beta(mean * weight, (1 - mean) * weight, groups)


@pytest.mark.parametrize(("passes", "total"), [(0, 1), (0, 20), (7, 9), (38, 50), (999, 1000)])
def test_independent_runs_get_wilsons_interval(passes, total):
    found = statistics.pass_rate(runs_of(np.arange(total) < passes, 1))
    expected = stats.binomtest(passes, total).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=1e-6)


def test_students_points_agree():
    for freedom in (1, 2, 6, 7, 8, 30, 1000):
        assert student(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), abs=2e-4)


def test_copies_of_a_run_do_not_narrow_the_interval():
    passes = np.arange(20) < 14
    once, copied = (statistics.pass_rate(runs_of(passes * n, n)) for n in (1, 10))
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))


def test_undecided_runs_neither_pass_nor_fail():
    runs = pl.DataFrame({"group": [1, 2, 3], "passed": [True, None, False]})
    assert (statistics.pass_rate(runs).count, statistics.pass_rate(runs).total) == (1, 2)


def test_pass_k_is_the_chance_of_drawing_only_passes():
    random = np.random.default_rng(1)
    counts = random.integers(3, 7, 40)
    passes = random.binomial(counts, 0.7)
    found = statistics.pass_ks(runs_of(passes, counts))
    assert len(found) == max(k for k in range(1, 7) if (counts >= k).sum() >= 20)
    for each in found:
        has = counts >= each.k
        expected = stats.hypergeom.pmf(each.k, counts[has], passes[has], each.k).mean()
        assert (each.share, each.groups) == (pytest.approx(expected), has.sum())


@pytest.mark.parametrize(("gained", "lost"), [(0, 0), (5, 0), (6, 0), (3, 15), (520, 480), (9, 9)])
def test_one_run_a_group_gives_mcnemars_exact_test(gained, lost):
    test = paired([0] * gained + [1] * lost + [1] * 7, [1] * gained + [0] * lost + [1] * 7)
    expected = stats.binomtest(gained, gained + lost).pvalue if gained + lost else 1
    assert (test.p, test.gained, test.lost) == (pytest.approx(expected), gained, lost)


def test_very_many_flips_agree_too():
    test = paired([0] * 10_200 + [1] * 9_800, [1] * 10_200 + [0] * 9_800)
    assert test.p == pytest.approx(stats.binomtest(10_200, 20_000).pvalue, rel=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_several_runs_a_group_give_the_exact_permutation_test(seed):
    random = np.random.default_rng(seed)
    counts = random.integers(1, 6, 10)
    base, other = random.binomial(counts, 0.4), random.binomial(counts, 0.7)
    # In sixtieths, so that scipy sees ties as ties.
    differences = ((other - base) * 60 // counts).astype(float)
    expected = stats.permutation_test([differences], np.sum, permutation_type="samples")
    test = paired(base, other, counts)
    assert (test.p, test.difference) == pytest.approx((expected.pvalue, differences.mean() / 60))


def test_holms_correction():
    assert statistics.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert statistics.holm([0.6, 0.7]) == [1, 1]


def test_a_finding_can_be_lost_to_the_correction():
    frames = [runs_of([0] * 6, 1, "a"), runs_of([1] * 6, 1, "b"), runs_of([0] * 6, 1, "c")]
    assert statistics.compare(pl.concat(frames[:2]))[0].verdict == "better"
    corrected = statistics.compare(pl.concat(frames), baseline="a")[0]
    assert (corrected.adjusted, corrected.verdict) == (2 * corrected.p, "too few cases to tell")


def test_no_difference_means_alike_only_over_many_groups():
    assert paired([1] * 20, [1] * 20).verdict == "too few cases to tell"
    assert paired([50] * 3, [50] * 3, 50).verdict == "too few cases to tell"
    assert paired([1] * 200, [1] * 200).verdict == "alike"


def covers(groups, most_runs, mean, likeness, simulations=SIMULATIONS):
    """How often the intervals of the rate, of pass^2 and of a difference hold the truth."""
    random, weight = np.random.default_rng(groups), 1 / likeness - 1
    pass_2 = mean * (mean * weight + 1) / (weight + 1)
    hits = []
    for _ in range(simulations):
        counts = random.integers(2, most_runs + 1, groups)
        chance = chances(random, groups, mean, likeness)
        # The other variant never passes a tenth of the groups.
        base, other = (
            random.binomial(counts, chance * k) for k in (1, random.random(groups) > 0.1)
        )
        runs = runs_of(base, counts)
        found = (
            statistics.pass_rate(runs),
            statistics.pass_ks(runs, most=2)[1],
            paired(base, other, counts),
        )
        truths = mean, pass_2, -0.1 * mean
        hits.append([f.low <= truth <= f.high for f, truth in zip(found, truths, strict=True)])
    return np.mean(hits, axis=0)


@pytest.mark.parametrize("shape", [(10, 8, 0.5, 0.6), (50, 12, 0.85, 0.3)])
def test_intervals_cover_on_grouped_data(shape):
    cover = covers(*shape)
    assert (cover >= LEAST_COVER).all(), cover
    assert cover[0] < 0.995, "an interval that always holds says nothing"


def test_equal_variants_are_seldom_told_apart():
    random, wrong = np.random.default_rng(3), 0
    for _ in range(SIMULATIONS):
        # Each variant has its own good and bad groups, which runs taken singly would mistake.
        base, other = (random.binomial(8, chances(random, 25, 0.6, 0.6)) for _ in "ab")
        wrong += paired(base, other, 8).verdict in ("better", "worse")
    assert wrong / SIMULATIONS <= 1 - LEAST_COVER
