import pandas as pd
import pytest

import bayeside


@pytest.fixture
def answers(reference):
    return pd.read_csv(reference / "expert" / "answers_long.csv")


@pytest.fixture(scope="session")
def paper():
    return bayeside.demo("experts", undiscounted=True)


@pytest.fixture(scope="session")
def profiles(reference):
    return pd.read_csv(reference / "expert" / "all_256_profiles.csv")


@pytest.fixture(scope="session")
def saved_table():
    """A table of a report, by its file's name."""

    def find(results, name):
        blocks = results.report.blocks()
        return next(b.data for b in blocks if hasattr(b, "data") and b.name == name)

    return find


@pytest.fixture(scope="session")
def long_layout():
    """Answers from each expert's counts: overall, then with and without for each factor."""

    def lay_out(counts):
        rows = [
            (
                f"E{expert}",
                f"F{(q + 1) // 2}" if q else None,
                "survival" if q and q % 2 == 0 else "death",
                n,
            )
            for expert, row in enumerate(counts, 1)
            for q, n in enumerate(row)
        ]
        return pd.DataFrame(rows, columns=["expert", "factor", "outcome", "count"])

    return lay_out
