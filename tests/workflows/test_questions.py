"""One set of questions, three front ends. The doubts here are invented for the purpose."""

import io
import pickle
import sys
import tomllib

import pytest
from invented import patients

import bayeside
from bayeside.core.messages import Message
from bayeside.core.questions import BLANK, Choice, Question, ask
from bayeside.evidence.cohort import enrolment


def said(text):
    return Message("core.text", text=text)


LATER = Choice(said("Later"), {"variables": {"lactate": {"known": "later"}}})
AT_ONCE = Choice(said("At once"), {"variables": {"lactate": {"known": "baseline"}}})
WHEN = Question(said("When is lactate known?"), (LATER, AT_ONCE), LATER, (said("Evidence."),))
HOW_MANY = Question(
    said("How many?"), (Choice(said("This many"), {"cohort": {"max_inputs": BLANK}}),)
)


@pytest.fixture
def register(monkeypatch, tmp_path):
    read = enrolment.read_cohort

    def doubting(source, outcome, event, study, *rest):
        if study.variable("lactate").known is None:
            ask(WHEN)
        if study.title and not enrolment.CohortOptions.of(study).max_inputs:
            ask(HOW_MANY)
        return read(source, outcome, event, study, *rest)

    monkeypatch.setattr(enrolment, "read_cohort", doubting)
    patients(150)[0].to_csv(tmp_path / "ward.csv", index=False)
    return tmp_path / "ward.csv"


def test_a_script_gets_every_question_with_the_lines_that_answer_it(register):
    with pytest.raises(bayeside.OpenQuestions) as raised:
        bayeside.cohort(register, "died", study=bayeside.Study(title="t"))
    assert pickle.loads(pickle.dumps(raised.value)).questions == (WHEN, HOW_MANY)
    assert 'known = "later"' in str(raised.value) and "--accept" not in str(raised.value)
    assert tomllib.loads(LATER.lines()) == LATER.patch
    study = bayeside.Study(title="t").answered(AT_ONCE, HOW_MANY.choices[0].filled(2))
    assert not bayeside.review(register, "died", study=study).questions


def test_accept_takes_suggestions_and_the_report_lists_them(register, tmp_path, bayeside_command):
    job = "cohort", register, "--outcome", "died", "--quick", "--out", tmp_path / "out"
    assert bayeside_command(*job).code == 2 and not (tmp_path / "out" / "model.json").exists()
    assert bayeside_command(*job, "--accept").code == 0
    assert "lactate" not in bayeside.load(tmp_path / "out").inputs
    assert "Accepted as suggested: Later" in (tmp_path / "out" / "report.html").read_text("utf-8")
    with pytest.raises(bayeside.OpenQuestions) as raised:
        bayeside.cohort(register, "died", study=bayeside.Study(title="t"), accept=True)
    assert raised.value.questions == (HOW_MANY,)


def test_review_lists_the_questions_and_exits_with_0(register, bayeside_command):
    ran = bayeside_command("review", register, "--outcome", "died")
    assert ran.code == 0 and "When is lactate known?" in ran.out and "Evidence." in ran.out


@pytest.mark.parametrize("given", [True, False])
def test_a_person_is_asked_and_the_saved_answers_repeat_the_run(
    given, register, tmp_path, bayeside_command, monkeypatch
):
    study = tmp_path / ("mine.toml" if given else "ward.study.toml")
    if given:
        study.write_text('# Ma note à moi\ntitle = "t"\n', encoding="utf-8")
    job = "cohort", register, "--outcome", "died", "--quick"
    with monkeypatch.context() as terminal:
        terminal.setattr(sys, "stdin", io.StringIO("7\n2\n1\nzero\n2\n"))
        for stream in (sys.stdin, sys.stderr):
            terminal.setattr(stream, "isatty", lambda: True, raising=False)
        assert (
            bayeside_command(*job, *["--study", study] * given, "--out", tmp_path / "a").code == 0
        )
    assert ("Ma note à moi" in study.read_text(encoding="utf-8")) == given
    assert bayeside_command(*job, "--study", study, "--out", tmp_path / "b").code == 0
    assert len({(tmp_path / run / "model.json").read_bytes() for run in "ab"}) == 1
    assert len(bayeside.load(tmp_path / "a").inputs) == 2 or not given
