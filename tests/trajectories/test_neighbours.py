import numpy as np
import pytest

from bayeside.core.errors import DataError
from bayeside.fitting.imputation import MOST_DONORS, PARTS, impute


def gappy(seed, variables, rows, missing=0.3):
    generator = np.random.default_rng(seed)
    codes = generator.integers(0, 3, (variables, rows))
    return np.where(generator.random(codes.shape) < missing, -1, codes).astype(np.int16)


def by_definition(codes, neighbours):
    filled = codes.copy()
    occurrences = (codes[:, :, None] == codes[:, None]).sum(axis=2)
    chances = np.floor(PARTS * occurrences / ((codes >= 0).sum(axis=1)[:, None] + 1) + 0.5) / PARTS
    for variable, row in np.argwhere(codes < 0):
        donors = codes[:, codes[variable] >= 0]
        if donors.size:
            agreements = np.where(donors < 0, chances[:, [row]], donors == codes[:, [row]])
            distances = -agreements[codes[:, row] >= 0].sum(axis=0)
            votes = list(donors[variable, distances <= np.sort(distances)[:neighbours][-1]])
            everyone = list(donors[variable])
            filled[variable, row] = max(range(3), key=lambda s: (votes.count(s), everyone.count(s)))
    return filled


@pytest.mark.parametrize("neighbours", [1, 10, 500])
@pytest.mark.parametrize(("variables", "rows"), [(1, 9), (4, 3), (7, 60), (150, 25)])
def test_it_follows_the_definition_in_any_order(variables, rows, neighbours):
    codes = gappy(0, variables, rows)
    found = impute(codes, neighbours)
    assert (found == by_definition(codes, neighbours)).all()
    assert (impute(codes[::-1, ::-1], neighbours)[::-1, ::-1] == found).all()
    assert (codes == gappy(0, variables, rows)).all()


def test_a_row_with_gaps_that_agrees_is_nearer_than_a_full_one_that_differs():
    # Six findings that nearly nobody has, and the variable to fill.
    patient, sparse, full = [0] * 6 + [-1], [0] + [-1] * 5 + [1], [0, 0, 1, 1, 1, 1, 0]
    codes = np.array([patient, sparse, full, *[patient] * 20]).T
    assert impute(codes, 1)[-1, 0] == 1


def test_a_variable_that_nobody_has_stays_unknown():
    assert impute(np.array([[-1, -1], [1, -1]])).tolist() == [[-1, -1], [1, 1]]
    assert impute(np.zeros((3, 0), np.int16)).shape == (3, 0)


def test_long_inputs_keep_donors_for_rare_variables():
    truth = np.tile([0, 1], (3, MOST_DONORS))
    codes = truth.copy()
    codes[1, :100], codes[2, 4:] = -1, -1
    assert (impute(codes, neighbours=2) == truth).all()


def test_it_needs_a_neighbour():
    with pytest.raises(DataError, match="at least one neighbour"):
        impute(gappy(0, 2, 5), 0)
