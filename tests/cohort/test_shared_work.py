"""Work that is shared between columns or resamples gives what it would give alone."""

import numpy as np
import pandas as pd
import pytest

from bayeside.evidence.cohort.recipe import Recipe
from bayeside.fitting.bases import basis_of, each_basis
from bayeside.fitting.sample import Sample
from bayeside.model import Target
from bayeside.model.outcome import Outcome
from bayeside.model.rows import Rows
from bayeside.study import Study
from bayeside.study.derived import yes_no

STUDY = Study().patched({"variables": {"skewed": {"thresholds": [0.5, 1, 2, 500]}}})


def mixed(seed, n=150):
    """Invented measurements with from one knot to the most, and categories."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({f"of_{k}": rng.integers(k, size=n) * 1.0 for k in (1, 2, 3, 4, 9)})
    frame = frame.assign(skewed=rng.lognormal(size=n), never=np.nan, sick=yes_no(frame["of_2"]))
    frame["ward"] = pd.Categorical(rng.choice(list("abc"), n))
    died = rng.random(n) < 0.1 + 0.5 * (frame["skewed"] > 1)
    return frame.mask(rng.random(frame.shape) < 0.1), died.to_numpy(float), rng


@pytest.mark.parametrize("seed", range(4))
def test_a_basis_is_the_same_whatever_is_measured_beside_it(seed):
    frame, _, rng = mixed(seed)
    weight = rng.gamma(2, size=len(frame)) if seed % 2 else None
    sample = Sample.of(frame, list(frame), STUDY, weight=weight)
    for name, together in zip(frame, each_basis(sample, list(frame), 2), strict=True):
        ours, alone = together.term, basis_of(sample, name).term
        # A bend's sign has no bearing on the prior.
        assert ours.basis @ ours.basis.T == pytest.approx(alone.basis @ alone.basis.T, abs=1e-9)
        assert ours.points_by_state == pytest.approx(alone.points_by_state)


@pytest.mark.parametrize("horizon", [None, 1.0])
def test_rows_taken_from_a_frame_are_read_as_that_frame_would_be(horizon):
    frame, died, rng = mixed(0)
    recipe = Recipe((Target("died", tuple(frame)),), STUDY)
    timed = Outcome.of(died, time=rng.exponential(size=len(died)), horizon=horizon)
    frame = frame.assign(died=yes_no(died), **timed.follow_up_columns("died"))
    whole = Rows(frame)
    for first, second in rng.integers(len(frame), size=(3, 2, len(frame))):
        ours, theirs = whole.take(first).take(second), frame.iloc[first].iloc[second]
        np.testing.assert_equal(
            *(vars(o[:]) for o in (ours.outcome("died"), Outcome.from_frame(theirs, "died")))
        )
        if horizon is None:
            assert (recipe.fit(ours).risks(whole) == recipe.fit(theirs).risks(frame)).all()
