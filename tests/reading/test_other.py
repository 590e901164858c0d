"""Text that a model has never seen is scored as its level "other", where it has one."""

import pandas as pd
import pytest

from bayeside.core.questions import OpenQuestions
from bayeside.reading import conform
from bayeside.study import Column

WARD = Column("ward", ("medical", "surgical", "other"))


def read(cells, column=WARD, **keys):
    return conform(pd.DataFrame({"ward": cells}), [column], **keys)


@pytest.mark.parametrize("asks", [True, False])
def test_unseen_text_is_other_with_a_fault_of_its_own(asks):
    found = read(["Medical", "burns", "Autre", None], asks=asks)
    assert found.frame["ward"].cat.codes.tolist() == [0, 2, 2, -1]
    assert found.fault_kinds()["ward"].tolist() == [None, "other", None, None]
    assert [note.code for note in found.notes] == ["reading.scored_as_other"]


def test_a_code_or_a_model_without_that_level_is_still_an_unknown_category():
    assert read(["medical", "99"], asks=False).fault_kinds()["ward"].tolist() == [None, "category"]
    found = read(["burns"], Column("ward", ("medical", "surgical")), asks=False)
    assert found.fault_kinds()["ward"].tolist() == ["category"]


def test_a_file_in_another_coding_is_asked_about():
    with pytest.raises(OpenQuestions):
        read(["médecine", "chirurgie"] * 10)
