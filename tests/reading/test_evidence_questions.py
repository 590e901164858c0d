"""What the readers of published studies and of panels ask. All figures are invented."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest

from bayeside.evidence.experts.answers import read_answers
from bayeside.evidence.literature.reading.effects import read_effects
from bayeside.study import Study
from bayeside.workflows.answering import read_once
from bayeside.workflows.literature import meta_analyse

RATIOS = "study,factor,or,lo,hi\n"
LEVELS = "study,factor,level,reference_level,or,lo,hi\n"
LONG = "expert,factor,outcome,count\n"
WIDE = "name,among,A,B,{}\n{},all patients,2,5,{}\n"
WIDE += "fever,with the outcome,6,9,{}\n,without the outcome,1,4,{}"


@pytest.fixture
def one_round(tmp_path):
    """Read with these choices, one for each question, and check that nothing more is asked."""

    def answer(reader, text, *numbers):
        (tmp_path / "a.csv").write_text(text, encoding="utf-8")
        read = partial(reader, tmp_path / "a.csv")
        asked = zip(read_once(read, Study()).questions, numbers, strict=True)
        again = read_once(read, Study().answered(*(q.choices[n].filled("typed") for q, n in asked)))
        assert (again.questions, again.error) == ((), None)
        return again.value

    return answer


@pytest.mark.parametrize("label", ["Total (95% CI)", "Gesamt", "Ensemble (IC à 95 %)", "Overall"])
def test_a_row_of_totals_is_no_study(tmp_path, label):
    text = (Path(__file__).parents[1] / "cases/layouts/total_row.csv").read_text()
    (tmp_path / "a.csv").write_text(text.replace("Total (95% CI)", label), encoding="utf-8")
    effects = read_effects(tmp_path / "a.csv", Study())
    assert [result.study for result in effects.results] == ["Trial A", "Trial B", "Trial C"]
    pooled = meta_analyse(tmp_path / "a.csv").select_dtypes("number").round(2)
    assert {1.82, 1.1, 3.07} <= set(pooled.iloc[0])


def test_revmans_forest_table_is_read_as_it_is(one_round):
    rows = [",Experimental,,Control,", "Study or Subgroup,Events,Total,Events,Total"]
    rows += [
        "A,30,200,18,210",
        "B,22,150,12,160",
        "Total (95% CI),,350,,370",
        "Total events,52,,30,",
    ]
    effects = one_round(read_effects, "\n".join(rows), -1)
    assert [(r.factor, r.counts) for r in effects.results] == [
        ("typed", (30, 170, 18, 192)),
        ("typed", (22, 128, 12, 148)),
    ]


def test_unknown_headings_take_one_round(one_round):
    text = "autor,riesgo,razón,inf,sup\nA,x,2.5,1.5,4.1\nB,x,3.1,1.9,5.1"
    first, _ = one_round(read_effects, text, 1, 0, 0, 1, 2).results
    assert (first.study, first.factor, first.log_or) == ("A", "x", np.log(2.5))
    (only,) = one_round(read_effects, "factor,a,b,c,d\nx,20,30,10,45", 0, 5, 2, 7).results
    assert only.counts == (20, 30, 10, 45)


@pytest.mark.parametrize(
    ("text", "numbers", "rows"),
    [
        ("study,factor,outcome,or,lo,hi\nA,x,death,2,1,4\nB,x,icu,2,1,4", [1], [3]),
        ("study,factor,outcome,or,lo,hi\nA,x,death,2,1,4\nB,x,died,2,1,4", [2], [2, 3]),
        (f"{RATIOS}A,x,2,1,4\nB,x,2,4,1\nA,x,3,1,9", [0, 1], [4]),
        (f"{LEVELS}A,age,old,young,2,1,4\nB,age,old,<40,2,1,4", [0], [2, 3]),
        (f"{LEVELS}A,age,old,young,2,1,4\nB,age,old,<40,2,1,4", [1], [3]),
        (f"{LEVELS}A,age,old,,2,1,4", [0], [2]),
    ],
)
def test_answers_choose_the_rows(one_round, text, numbers, rows):
    assert [result.row for result in one_round(read_effects, text, *numbers).results] == rows


def test_a_baseline_risk_may_be_a_percentage(one_round):
    text = "study,factor,measure,baseline_risk,or,lo,hi\nA,x,RR,0.5%,2,1,4"
    (result,) = one_round(read_effects, text).results
    assert result.log_or == pytest.approx(np.log(0.01 / 0.99 * 0.995 / 0.005))


@pytest.mark.parametrize(
    ("cells", "numbers", "experts"),
    [
        (("Promedio", "death", 3.5, 7.5, 2.5), [0], "AB"),
        (("Promedio", "death", 3.5, 7.5, 2.5), [1], ["A", "B", "Promedio"]),
        (("Max", "", 3, 7, 2), [1, 0], ["A", "B", "Max"]),
    ],
)
def test_a_column_may_be_no_expert(one_round, cells, numbers, experts):
    assert one_round(read_answers, WIDE.format(*cells), *numbers).experts == tuple(experts)


def test_probabilities_become_shares(one_round):
    panel = one_round(read_answers, WIDE.format("C", "death", 0.3, 0.7, 0.2), 0)
    np.testing.assert_allclose(panel.shares, [[0.2, 0.6, 0.1], [0.5, 0.9, 0.4], [0.3, 0.7, 0.2]])


def test_a_long_table_is_asked_about(one_round):
    rows = "A,,death,3\nA,fever,death,8\nA,fever,alive,2\nB,fever,death,7\nB,fevre,alive,1"
    assert one_round(read_answers, LONG + rows, 0).shares[1, 1:].tolist() == [0.7, 0.1]
    assert one_round(read_answers, LONG + rows, 1).factors == ("fever", "fevre")
    rows = "A,,,3\nA,fever,grave,8\nA,fever,leve,2"
    assert one_round(read_answers, LONG + rows, 1).shares.tolist() == [[0.3, 0.2, 0.8]]
    text = "perito,signo,outcome,n\nA,,death,3\nA,fever,death,8\nA,fever,alive,2"
    assert one_round(read_answers, text, 0, 1, 2).shares.tolist() == [[0.3, 0.8, 0.2]]


def test_every_answer_about_an_unreadable_ratio_settles_it(tmp_path):
    (tmp_path / "a.csv").write_text(RATIOS + "A,fever,#DIV/0!,1,4\nB,fever,3,1.5,6\n")
    read = partial(read_effects, tmp_path / "a.csv")
    (question,) = read_once(read, Study()).questions
    for choice in question.choices:
        again = read_once(read, Study().answered(choice.filled("2")))
        assert (again.questions, again.error) == ((), None)
