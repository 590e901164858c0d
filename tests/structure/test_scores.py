import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import gammaln
from sklearn.metrics import mutual_info_score

from bayeside.core.errors import DataError, LimitError
from bayeside.structure import Discrete, g_test, local_score, mutual_information


@pytest.fixture
def cohort(reference):
    return pd.read_csv(reference / "bn" / "input.csv")


def test_scores_match_bnlearn(reference, cohort):
    for row in pd.read_csv(reference / "bn" / "scores.csv").fillna("").itertuples():
        family = (cohort, row.node, row.parents.split())
        scores = [local_score(*family, "bdeu", prior_size=size) for size in (1, 10)]
        expected = [row.bic, row.bdeu_ess1, row.bdeu_ess10]
        assert [local_score(*family), *scores] == pytest.approx(expected, abs=1e-8)


def test_g_squared_matches_bnlearn(reference, cohort):
    for row in pd.read_csv(reference / "bn" / "g2_tests.csv").fillna("").itertuples():
        test = g_test(cohort, row.x, row.y, row.given.split())
        assert test.statistic == pytest.approx(row.g2, abs=1e-8)
        assert test.df == row.df_adjusted
        assert test.p == pytest.approx(row.p_adjusted, rel=1e-8)


@given(
    st.lists(st.integers(2, 6), min_size=2, max_size=5),
    st.sampled_from([1, 63, 64, 65, 700, 20_000]),
    st.integers(0, 99),
)
def test_counts_with_gaps_match_a_plain_tally(sizes, rows, seed):
    rng = np.random.default_rng(seed)
    codes = np.array([rng.integers(-rng.integers(2), size, rows) for size in sizes])
    names = tuple("edcba"[: len(sizes)])
    data = Discrete(names, tuple(tuple("uvwxyz"[:size]) for size in sizes), codes)
    table = np.zeros(sizes)
    np.add.at(table, tuple(codes[:, (codes >= 0).all(axis=0)]), 1)
    statistic = df = 0
    for stratum in table.reshape(-1, *sizes[-2:]):
        if stratum.any():
            filled = stratum[stratum.any(axis=1)][:, stratum.any(axis=0)]
            result = stats.chi2_contingency(filled, correction=False, lambda_="log-likelihood")
            statistic, df = statistic + result.statistic, df + result.dof
    test = g_test(data, names[-2], names[-1], names[:-2])
    assert (test.statistic, test.df) == pytest.approx((statistic, df), abs=1e-7)
    assert test.p == pytest.approx(stats.chi2.sf(statistic, df) if df else 1, abs=1e-6)


def test_one_tally_counts_small_and_large_tables_in_any_order():
    from bayeside.kernels import independence

    rng = np.random.default_rng(0)
    sizes = dict(zip("abcdef", (2, 3, 4, 9, 12, 14), strict=True))
    codes = [rng.integers(-(size % 2), size, 3000) for size in sizes.values()]
    data = Discrete(tuple(sizes), [tuple(map(str, range(size))) for size in sizes.values()], codes)
    cache = data.count_cache()
    for _ in range(200):
        names = rng.permutation(list(sizes))[: rng.integers(2, 6)].tolist()
        cache.variables[: len(names)] = [data.ranks[name] for name in names]
        independence.g_test(cache, len(names))
        columns = np.array([codes[data.ranks[name]] for name in names])
        table = np.zeros([sizes[name] for name in names], int)
        np.add.at(table, tuple(columns[:, (columns >= 0).all(axis=0)]), 1)
        assert np.array_equal(cache.counts[: table.size], table.ravel())


@pytest.mark.parametrize("rows", [1, 63, 64, 65, 511, 512, 513, 1100])
def test_packed_bits_are_the_rows_of_each_state(rows):
    codes = np.random.default_rng(rows).integers(-1, [[3], [1], [2]], (3, rows))
    packed = Discrete(("c", "a", "b"), (("x", "y", "z"), ("x",), ("x", "y", "z")), codes).packed
    sets = [
        codes[column] == state for column, size in ((1, 1), (2, 3), (0, 3)) for state in range(size)
    ]
    found = np.unpackbits(packed.bits.astype("<u8").view(np.uint8), axis=1, bitorder="little")
    assert np.array_equal(found[:, :rows], sets)
    assert not found[:, rows:].any()
    assert packed.rows == max(1, (codes >= 0).any(axis=0).sum())
    assert packed.observed.tolist() == (codes >= 0).sum(axis=1)[[1, 2, 0]].tolist()
    assert packed.varies.tolist() == [len(set(codes[c]) - {-1}) > 1 for c in (1, 2, 0)]


@pytest.mark.parametrize(
    "sizes", [(2,), (2, 2), (3, 4, 5), (10, 10, 10), (12, 12, 12, 2), (16,) * 4]
)
@pytest.mark.parametrize("rows", [30, 4000, 9000])
def test_bdeu_follows_its_formula_whatever_is_remembered(sizes, rows):
    codes = np.array([np.random.default_rng(n).integers(s, size=rows) for n, s in enumerate(sizes)])
    names = tuple("abcd"[: len(sizes)])
    data = Discrete(names, [tuple(map(str, range(size))) for size in sizes], codes)
    table = np.zeros(sizes)
    np.add.at(table, tuple(codes), 1)
    for prior in (1, 10, 1):
        cells, totals = (
            (gammaln(prior / counts.size + counts) - gammaln(prior / counts.size)).sum()
            for counts in (table, table.sum(axis=-1))
        )
        found = local_score(data, names[-1], names[:-1], "bdeu", prior_size=prior)
        assert found == pytest.approx(cells - totals, rel=1e-10)


@pytest.mark.parametrize("gappy", ["a", "b", "c", "abc"])
def test_parents_add_what_they_tell_on_the_rows_that_have_the_family(gappy):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(3, size=(700, 3)), columns=list("abc"))
    frame = frame.mask((rng.random(frame.shape) < 0.2) & frame.columns.isin(list(gappy)))
    whole = frame.dropna()
    added = local_score(whole, "c", ["a", "b"], "bdeu") - local_score(whole, "c", (), "bdeu")
    alone = local_score(frame[["c"]].dropna(), "c", (), "bdeu")
    assert local_score(frame, "c", ["a", "b"], "bdeu") == pytest.approx(alone + added, abs=1e-8)


@pytest.mark.parametrize("states", [2, 3, 4, 16, 17, 18, 40])
@pytest.mark.parametrize("copied", [0, 0.02, 0.1])
def test_small_p_values_are_exact_at_any_degrees_of_freedom(states, copied):
    rng = np.random.default_rng(0)
    x, y = rng.integers(states, size=(2, 4000))
    codes = [x, np.where(rng.random(4000) < copied, x, y)]
    test = g_test(Discrete(("x", "y"), [tuple(map(str, range(states)))] * 2, codes), "x", "y")
    assert test.p == pytest.approx(stats.chi2.sf(test.statistic, test.df), rel=1e-9, abs=0)


def test_one_parent_needs_no_list(cohort):
    assert local_score(cohort, "death", "shock") == local_score(cohort, "death", ["shock"])


@pytest.mark.parametrize("score", ["bic", "bdeu"])
def test_an_arc_and_its_reverse_score_alike_with_gaps(cohort, score):
    frame = cohort.mask(np.random.default_rng(0).random(cohort.shape) < 0.3)
    forward, backward = (
        local_score(frame, a, [], score) + local_score(frame, b, [a], score)
        for a, b in (("age", "shock"), ("shock", "age"))
    )
    assert forward == pytest.approx(backward)


def test_mutual_information_is_in_bits_on_the_rows_that_have_both(cohort):
    cohort.loc[:99, "age"] = None
    bits = mutual_information(cohort, "death")
    assert bits.index[0] == "shock"
    for name, value in bits.items():
        rows = cohort[[name, "death"]].dropna()
        assert value == pytest.approx(mutual_info_score(rows[name], rows["death"]) / np.log(2))


def test_bad_families_are_refused(cohort):
    with pytest.raises(DataError, match="no column 'sex'"):
        local_score(cohort, "death", ["sex"])
    with pytest.raises(DataError, match="twice"):
        g_test(cohort, "death", "death")
    wide = pd.DataFrame(np.eye(20, dtype=int)).add_prefix("x")
    with pytest.raises(LimitError, match="cells"):
        local_score(wide, "x0", wide.columns[1:])
