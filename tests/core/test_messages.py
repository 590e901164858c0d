"""Every code has its wording, every wording its code, and a language needs only a catalogue."""

import ast
import logging
import pickle
import re
from string import Formatter

import numpy as np
import pandas as pd
import pytest
from babel.messages.pofile import read_po

import bayeside
from bayeside.core import messages
from bayeside.core.errors import DataError, Problems, refuse
from bayeside.core.messages import DATA_FRAME, PACKAGE, Message, Place, listing, series
from bayeside.reading import read_table


def entries(path):
    with path.open("rb") as file:
        read = [entry for entry in read_po(file) if entry.id]
    return {
        e.id[0] if e.pluralizable else e.id: e.string if e.pluralizable else (e.string,)
        for e in read
    }


def placeholders(forms):
    def within(text):
        for _, name, spec, _ in Formatter().parse(text):
            yield from [name, *within(spec)] if name else ()

    return {name for form in forms for name in within(form)}


ENGLISH = {
    c: forms
    for path in PACKAGE.rglob("*.po")
    if path.parent != messages.LOCALES
    for c, forms in entries(path).items()
}
NODES = [n for p in PACKAGE.rglob("*.py") for n in ast.walk(ast.parse(p.read_text("utf-8")))]


def test_every_message_gives_its_wording_exactly_the_parameters_that_it_needs():
    calls = [n for n in NODES if isinstance(n, ast.Call) and ast.unparse(n.func) == "Message"]
    wrong = []
    for call in (call for call in calls if isinstance(call.args[0], ast.Constant)):
        forms = ENGLISH[call.args[0].value]
        needed = placeholders(forms) | ({"count"} if len(forms) > 1 else set())
        given = {keyword.arg for keyword in call.keywords}
        given |= {"place"} if len(call.args) > 1 else set()
        if given - needed - {None, "place"} or (None not in given and needed - given):
            wrong.append(ast.unparse(call))
    assert calls and not wrong


def test_every_code_has_wording_and_every_wording_is_used():
    texts = {n.value for n in NODES if isinstance(n, ast.Constant) and isinstance(n.value, str)}
    folders = "|".join({code.partition(".")[0] for code in ENGLISH})
    codes = {t for t in texts if re.fullmatch(rf"({folders})\.[\w.-]+", t)}
    whole = {code for code in codes if not re.search(r"\.(json|toml|html|xlsx|template|)$", code)}
    assert not whole - ENGLISH.keys()
    # A code may be finished at run time, as in f"report.check.{kind}".
    starts = (
        *(codes - whole),
        "bedside.",
        "jobs.",
        "webapp.",
        "experts.source",
        "literature.source",
        "equation.source",
    )
    assert [code for code in ENGLISH if code not in whole and not code.startswith(starts)] == []


@pytest.mark.parametrize("language", messages.languages()[1:])
def test_a_translation_has_the_placeholders_of_the_english(language):
    for code, forms in entries(messages.LOCALES / f"{language}.po").items():
        assert placeholders(forms) == placeholders(ENGLISH[code]), code


def test_everything_has_its_french():
    assert entries(messages.LOCALES / "fr.po").keys() == ENGLISH.keys()


def test_a_third_language_is_one_catalogue(tmp_path, monkeypatch, reference):
    (tmp_path / "pl.po").write_text(
        'msgid ""\nmsgstr "Content-Type: text/plain; charset=utf-8\\n"\n'
        '"Plural-Forms: nplurals=3; plural=(n==1 ? 0 : n%10>=2 && n%10<=4 && '
        '(n%100<12 || n%100>14) ? 1 : 2);\\n"\n\n'
        'msgid "model.span.days"\nmsgid_plural "model.span.days"\n'
        'msgstr[0] "{count} doba"\nmsgstr[1] "{count} doby"\nmsgstr[2] "{count} dób"\n\n'
        'msgid "bedside.not_measured"\nmsgstr "Nie zmierzono"\n',
        encoding="utf-8",
    )
    monkeypatch.setattr(messages, "LOCALES", tmp_path)
    spans = [Message("model.span.days", count=n).text("pl") for n in (1, 22, 5, 1.5)]
    assert spans == ["1 doba", "22 doby", "5 dób", "1,5 dób"]
    model = bayeside.load(reference.parent / "released/1/cohort")
    for export in ("card", "calculator"):
        page = model.export(export, tmp_path / f"{export}.html", language="pl").read_text("utf-8")
        assert 'lang="pl"' in page and "Nie zmierzono" in page


def test_numbers_lists_and_labels_follow_the_language():
    label = {"en": "Death", "fr": "Décès"}
    share = Message("literature.factor_share", factor=label, share=0.2)
    assert (share.text(), share.text("fr")) == ("Death 20%", "Décès 20\xa0%")
    assert series(["a", label, "c"]).text("fr") == "a, Décès et c"
    assert str(listing("abc", 2)) == "'a', 'b' and 1 more"
    assert "1\u202f200" in Message("report.source.patients", count=1200).text("fr")
    assert str(Message("core.text", text="{count} {0.__class__}")) == "{count} {0.__class__}"


def test_gathering_keeps_each_problem_whole_whatever_its_text():
    first, second = (
        Message("core.text", text="2 problems:\n- a\n- b"),
        Message("core.text", text="c"),
    )
    problems = Problems()
    for group in ([first], [first, second]):
        with problems.gather():
            refuse(group)
    with pytest.raises(DataError) as raised:
        problems.refuse()
    assert pickle.loads(pickle.dumps(raised.value)).messages == (first, second)


def test_a_message_about_a_column_gives_its_wording_what_the_field_does_not():
    supplied = {"place", "column", "key"}
    methods = {"describe": supplied, "note": supplied, "reject": supplied | {"cell", "also"}}
    calls = [
        (call, code.value, methods[call.func.attr])
        for call in NODES
        if isinstance(call, ast.Call) and re.fullmatch(r"field\.\w+", ast.unparse(call.func))
        for code in call.args[-1:]
        if call.func.attr in methods and isinstance(code, ast.Constant)
    ]
    assert calls
    for call, code, implicit in calls:
        assert placeholders(ENGLISH[code]) - implicit == {k.arg for k in call.keywords}, code


def test_an_error_has_a_place_and_a_note_can_be_filtered_by_code(reference, caplog):
    model = bayeside.load(reference.parent / "released/1/cohort")
    with pytest.raises(DataError) as raised:
        model.prepare(pd.DataFrame({"age": [60, "see notes"]}))
    assert raised.value.messages[0].place == Place(DATA_FRAME, "age", (1,))
    model.predict(pd.DataFrame({"age": [60]}))
    unwanted, logger = {record.code for record in caplog.records}, logging.getLogger("bayeside")
    assert unwanted and all(code in ENGLISH for code in unwanted)
    caplog.clear()
    logger.addFilter(keep := lambda record: record.code not in unwanted)
    try:
        model.predict(pd.DataFrame({"age": [60]}))
    finally:
        logger.removeFilter(keep)
    assert not caplog.records


def test_the_name_of_a_frame_or_a_variable_is_worded_by_the_catalogue():
    long = read_table(pd.DataFrame({"test": ["Na"], "value": ["high"]}))
    place = long.subset("value", np.array([0]), "Na").where("Na", 0)
    assert place.file == Message("core.place.variable", file=DATA_FRAME, variable="Na")
    assert str(place) == "The data frame, variable 'Na', column 'value', row 0"
    assert pickle.loads(pickle.dumps(place)) == place
