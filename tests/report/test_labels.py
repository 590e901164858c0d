"""Labels fit, and no two are cut alike."""

from hypothesis import given
from hypothesis import strategies as st

from bayeside.report.labels import distinct

STEM = "Serum creatinine measured in the laboratory on the morning of day "


def test_labels_that_differ_only_at_their_ends_keep_their_ends():
    shown = distinct([STEM + "1", STEM + "14", "Age"], 26, 1)
    assert shown == ["Serum creatin…1", "Serum creatin…14", "Age"]


@given(
    st.sets(st.text("ab1", min_size=1, max_size=60), min_size=1, max_size=6),
    st.sampled_from(["", STEM, "x" * 70]),
    st.integers(8, 42),
    st.integers(1, 3),
)
def test_different_labels_never_look_alike(ends, stem, width, lines):
    shown = distinct([stem + end for end in sorted(ends)], width, lines)
    assert len(set(shown)) == len(ends)
    assert max(len(line) for label in shown for line in label.splitlines()) <= width
