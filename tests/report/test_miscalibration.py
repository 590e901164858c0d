"""Each shape of calibration curve gets its own words, on invented patients."""

import numpy as np
import pytest
from scipy.special import expit

from bayeside.model.outcome import Outcome
from bayeside.report import verdict
from bayeside.validation.performance import assess
from bayeside.validation.resampling import Scored


def checked(truth, n=6000, seed=0):
    rng = np.random.default_rng(seed)
    score = rng.uniform(-2, 2, n)
    outcome = Outcome.of(rng.random(n) < expit(truth(score)))
    return assess("y", Scored.of(outcome, expit(score), 0.5), "external")


def shapes(found):
    codes = (caution.code for caution in verdict.cautions(found))
    return [code.removeprefix("report.shape.") for code in codes if code.startswith("report.shape")]


@pytest.mark.parametrize(
    ("truth", "expected"),
    [
        (lambda x: x, []),
        (lambda x: x + 0.8, ["too_low.throughout"]),
        (lambda x: x - 0.8, ["too_high.throughout"]),
        (lambda x: 0.5 * x, ["crossing.extreme.sure"]),
        (lambda x: 1.8 * x, ["crossing.flat.sure"]),
        (lambda x: 0.5 * x + 1.3, ["too_low.throughout", "spread.extreme.sure"]),
        (lambda x: 0.5 * x - 1.3, ["too_high.throughout", "spread.extreme.sure"]),
        (lambda x: 1.5 * x + 1.3, ["too_low.throughout", "spread.flat.sure"]),
        (lambda x: 1.5 * x - 1.3, ["too_high.throughout", "spread.flat.sure"]),
        (lambda x: 0.5 * x + 0.35, ["too_low.overall", "crossing.extreme.sure"]),
        (
            lambda x: x + 0.5 * x**2 - 0.55,
            ["too_low.lowest", "too_high.middling", "too_low.highest"],
        ),
        (
            lambda x: x - 0.5 * x**2 + 0.55,
            ["too_high.lowest", "too_low.middling", "too_high.highest"],
        ),
    ],
)
def test_each_shape_is_named(truth, expected):
    assert shapes(checked(truth)) == expected


@pytest.mark.parametrize("seed", range(60))
def test_no_sentence_contradicts_the_points_that_are_drawn(seed):
    rng = np.random.default_rng(seed)
    level, slope, bend = rng.normal([0, 1, 0], [0.8, 0.5, 0.25])
    found = checked(lambda x: level + slope * x + bend * x**2, rng.choice([68, 150, 600]), seed)
    gaps = (found.calibration["observed"] - found.calibration["predicted"]).to_numpy()
    end = max(1, len(gaps) // 3)
    said = " ".join(map(str, verdict.cautions(found))).replace("seem", "are")
    for which, points in (("low", gaps[:end]), ("high", gaps[-end:])):
        for fault, side in (("low", 1), ("high", -1)):
            if f"{which} risks are too {fault}" in said or f"{which} risks too {fault}" in said:
                assert side * points.mean() > 0


def next_steps(*found):
    return [said.code.removeprefix("report.advice.") for said in verdict.advice(found)]


def test_the_advice_is_no_surer_than_the_curve():
    right, wrong = checked(lambda x: x), checked(lambda x: x + 0.8)
    assert (next_steps(right), next_steps(wrong)) == (["use"], ["correct"])
    assert next_steps(right, wrong) == ["correct"]
    few = [checked(lambda x: x, n=120, seed=seed) for seed in range(20)]
    doubtful = [found for found in few if all(shape.endswith("maybe") for shape in shapes(found))]
    assert {bool(shapes(found)) for found in doubtful} == {True, False}
    assert next_steps(*doubtful) == ["unsettled"]
