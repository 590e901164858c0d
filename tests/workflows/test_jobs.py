"""A job is declared once: its Python call, its command and its wording must all agree."""

import inspect
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayeside
from bayeside.cli.commands import parser
from bayeside.core.messages import languages
from bayeside.jobs import every_job
from bayeside.workflows.editing import edit_study, patching, setting, undoing

JOBS = list(every_job().values())
PARSER = parser(JOBS, "en")


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.name)
def test_every_option_is_a_keyword_of_the_python_call_and_has_its_wording(job):
    call = inspect.signature(getattr(bayeside, job.name))
    named = [o for o in job.options if not (o.positional or o.study_key or o.name == "cluster")]
    call.bind(*(o for o in job.options if o.positional), **{o.keyword or o.name: o for o in named})
    needed = [("help",), *((option.name, "help") for option in job.every_option)]
    if job.offered != "own":
        needed += [("label",), ("about",), ("action",), ("done",)]
        for option in (o for o in job.options if o.asked != "never"):
            needed += [(option.name, part) for part in ("label", *option.choices)]
    assert all(job.wording(*parts).text(language) for parts in needed for language in languages())


@pytest.mark.parametrize("name", ["update", "export"])
def test_a_models_method_takes_what_the_job_does_but_for_the_report(name):
    job, method = (inspect.signature(getattr(each, name)) for each in (bayeside, bayeside.Model))
    of_report = {"out", "seed", "jobs", "quick", "figures", "language"} if name == "update" else ()
    shared = [each for each in job.parameters.values() if each.name not in of_report]
    assert list(method.parameters.values())[1:] == shared[1:]


def values_for(option):
    words = st.sampled_from(["a", "Âge (ans)", "-1", "x y", "--out", "a=b"])
    if option.choices:
        one = st.sampled_from(option.choices)
    elif option.item_type is Path:
        one = st.sampled_from([Path("data/a b.csv"), Path("c")])
    elif option.kind == "flag":
        one = st.booleans() if option.negative else st.just(True)
    else:
        one = {int: st.integers(1, 9), float: st.just(0.25), str: words}[option.item_type]
    return st.lists(one, min_size=not option.negative, max_size=2) if option.many else one


@given(st.data())
def test_the_command_shown_for_a_run_gives_the_same_values_back(data):
    job = data.draw(st.sampled_from(JOBS))
    values = {o.name: data.draw(values_for(o)) for o in job.every_option}
    command, bound, _ = PARSER.parse_args(job.command(values)[1:], exit_on_error=False)
    found, read = command(*bound.args, **bound.kwargs)
    defaults = {option.name: option.default for option in job.every_option}
    assert found is job and defaults | read == values


def test_help_and_errors_follow_the_language(bayeside_command, tmp_path):
    assert "registre de patients" in bayeside_command("cohort", "--help", "--language", "fr").out
    ran = bayeside_command("demo", "--seed", "-2", "--language=fr", "--out", tmp_path)
    assert (ran.code, ran.err) == (2, "Erreur\xa0: --seed doit valoir au moins 0.\n")


@pytest.mark.parametrize("first", [["--language", "fr"], ["--language=fr"]])
def test_the_language_may_come_before_the_command(bayeside_command, first):
    for words in (["cohort", "--help"], ["--help"], ["demo", "--seed", "-2"]):
        assert bayeside_command(*first, *words) == bayeside_command(*words, *first)
    assert bayeside_command(*first) == bayeside_command("--help", *first)


def test_a_missing_argument_is_explained(bayeside_command):
    assert "Choose experts, literature or equation." in bayeside_command("template").err
    ran = bayeside_command("cohort", "a.csv", "--outcome", "death")
    assert ran.err == "Error: --out needs a value. Folder for the report and results.\n"


def test_an_answer_is_undone_without_losing_later_ones_or_comments(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text('# Ward B\n[variables.crp]\nunit = "mg/L" # checked\n')
    first = edit_study(path, patching({"variables": {"crp": {"missing": [0]}, "a": {"tier": 1}}}))
    edit_study(path, patching({"variables": {"crp": {"missing": [999]}}}))
    edit_study(path, undoing(first))
    kept = path.read_text()
    assert "# Ward B" in kept and "# checked" in kept
    assert tomllib.loads(kept) == {"variables": {"crp": {"unit": "mg/L", "missing": [999]}}}
    with pytest.raises(bayeside.DataError):
        edit_study(path, setting(["title"], "B"), setting(["variables", "crp", "tier"], -1))
    assert path.read_text() == kept


def test_a_first_look_gives_the_model_and_figures_of_a_quick_study(reference):
    job = every_job()["cohort"]
    values = {"file": reference.parent / "cases/base.csv", "outcome": ["death"], "quick": True}
    quick, first = job.run(values), job.run(values, **dict.fromkeys(job.first_look, True))
    assert first.summary["outcomes"] == quick.summary["outcomes"]
    assert first.model.predict(values["file"]).equals(quick.model.predict(values["file"]))


def test_a_french_draft_is_a_valid_study(bayeside_command, reference, tmp_path):
    file, draft = reference.parent / "cases/base.csv", tmp_path / "study.toml"
    assert bayeside_command("init", file, "--out", draft, "--language", "fr").code == 0
    assert "Une mesure" in draft.read_text("utf-8")
    assert not bayeside.review(file, "death", study=draft).questions
