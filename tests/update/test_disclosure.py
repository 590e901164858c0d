"""What a model file lets its reader work out about a small batch of invented patients."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import nnls

from bayeside.fitting import fingerprints
from bayeside.model.format.storage import open_model
from bayeside.model.outcome import Outcome
from bayeside.updating import coarsening

FACTORS = [f"F{i}" for i in range(1, 9)]
PATTERNS = np.array(list(product([0, 1], repeat=8)))


def rebuilt(information):
    """The ten patterns of findings whose weighted products come nearest to these sums."""
    rows = np.column_stack([np.ones(len(PATTERNS)), PATTERNS])
    products = np.einsum("pi,pj->ijp", rows, rows).reshape(-1, len(rows))
    return {
        tuple(row) for row in PATTERNS[np.argsort(nnls(products, information.ravel())[0])[-10:]]
    }


def test_ten_rows_come_back_from_exact_sums_but_not_from_the_file(panel, outbreak):
    exact, stored = [], []
    for seed in range(20):
        patients = outbreak(10, seed)
        rows = np.column_stack([np.ones(10), patients[FACTORS]])
        truth = {tuple(row) for row in patients[FACTORS].to_numpy()}
        information = open_model(panel.update(patients)).history.states["death"].information
        exact.append(len(truth & rebuilt(0.2 * rows.T @ rows)) / len(truth))
        stored.append(len(truth & rebuilt(information)) / len(truth))
    assert np.median(exact) == 1
    assert np.mean(stored) < 0.2


def test_more_weights_than_patients_do_not_span_their_rows(panel, outbreak):
    labs = np.random.default_rng(0).lognormal(3, 0.5, (10, 20)).round(2)
    patients = outbreak(10, 1).join(pd.DataFrame(labs).add_prefix("lab"))
    model = panel.update(patients, new_predictors=True)
    state = open_model(model).history.states["death"]
    rows = (
        next(open_model(model).evaluations(model.prepare(patients)))[1].gradient
        @ state.reparameterisation
    )
    leading = np.linalg.eigh(state.information)[1][:, -10:]
    rows -= rows.mean(axis=0)
    assert len(state.natural_parameter) > 50
    assert (((rows @ leading) ** 2).sum(axis=1) / (rows**2).sum(axis=1)).max() < 0.7
    terms = [term for term in model.network["death"].terms if term.knots is not None]
    assert np.mean([np.isin(patients[term.parent], term.knots).mean() for term in terms]) < 0.05


def test_the_value_of_a_lone_patient_leaves_no_trace_in_the_weights(hospital, wards):
    def learned(value):
        return hospital.update(wards(12, 1).assign(crp=[value, *[np.nan] * 11]))

    one, other = learned(20.5), learned(71.3)
    assert open_model(one).history.fingerprints == open_model(other).history.fingerprints
    assert np.array_equal(one.network["death"].weights, other.network["death"].weights)
    assert np.array_equal(one.network["crp"].counts, other.network["crp"].counts)


def test_a_finding_of_one_patient_is_not_tied_to_their_other_values():
    columns = np.column_stack([np.arange(500) == 0, np.random.default_rng(0).normal(size=(500, 3))])
    scatter = coarsening.moments(columns, np.full(500, 0.2), np.ones(4)).scatter
    assert scatter[0, 1:] == pytest.approx(0, abs=1e-9)
    assert scatter[1:, 1:] == pytest.approx(0.2 * 499 * np.cov(columns[:, 1:].T), abs=0.07)


def test_other_rows_with_the_same_counts_by_outcome_are_new(panel, outbreak):
    patients, rng = outbreak(10), np.random.default_rng(0)
    by_outcome = patients.groupby("death")
    others = patients.assign(**{f: by_outcome[f].transform(rng.permutation) for f in FACTORS})
    y = patients["death"].to_numpy(float)
    first, second = (
        fingerprints.fingerprint(each, FACTORS, "death", Outcome.of(y))
        for each in (patients, others)
    )
    assert first.tallies == second.tallies
    model = panel.update(patients).update(others)
    assert open_model(model).history.states["death"].patients == 20
