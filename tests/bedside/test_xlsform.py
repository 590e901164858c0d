import math
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from bedside.kinds import AWKWARD, KINDS, model_of, questions, worked
from lxml import etree
from pyxform.xls2xform import convert

from bayeside import Study
from bayeside.bedside.formula import formula
from bayeside.bedside.xlsform import _names
from bayeside.model.format.storage import open_model
from bayeside.reading.words import unescaped
from bayeside.workflows.patients import reader_for

# What ODK adds to XPath 1.0.
FUNCTIONS = {
    (None, "if"): lambda _, test, then, otherwise: then if test else otherwise,
    (None, "exp"): lambda _, value: math.exp(value),
    (None, "sqrt"): lambda _, value: math.sqrt(value),
    (None, "round_to"): lambda _, value, digits: round(value, int(digits)),
}


def converted(model, folder, validate=False, **options):
    result = convert(model.export("xlsform", folder / "form.xlsx", **options), validate=validate)
    assert not result.warnings
    return etree.fromstring(re.sub(r' xmlns="[^"]*"', "", result.xform).encode())


def submissions(form, patients):
    """The rows that a server would export, had these answers been entered."""
    blank = etree.tostring(form.find(".//instance/data"))
    names, rows = _names(patients.columns), []
    for patient in patients.to_dict("records"):
        data = etree.fromstring(blank)
        for name, value in patient.items():
            if (field := data.find(names[name])) is not None and not pd.isna(value):
                field.text = (
                    choice(form, field.tag, value) if isinstance(value, str) else str(value)
                )
        for bind in form.iterfind(".//bind[@calculate]"):
            path = bind.get("calculate").replace("round(", "round_to(")
            value = data.xpath(f"string({path})", extensions=FUNCTIONS)
            data.xpath(bind.get("nodeset"))[0].text = value
        rows.append({field.tag: field.text for field in data if field.tag != "meta"})
    return pd.DataFrame(rows)


def choice(form, name, level):
    source = form.find(f".//select1[@ref='/data/{name}']/itemset").get("nodeset").split("'")[1]
    offered = form.xpath(f".//instance[@id='{source}']//name/text()")
    return next(text for text in offered if unescaped(text) == level)


@pytest.mark.parametrize("kind", KINDS)
def test_the_form_works_out_the_risks_and_predict_reads_its_export(kind, tmp_path):
    model = model_of(kind)
    patients = pd.concat([questions(kind, 10, gaps=0), questions(kind, 30)], ignore_index=True)
    exported = submissions(converted(model, tmp_path), patients)
    risks, expected = exported["risk"].astype(float), model.predict(patients)
    np.testing.assert_allclose(risks[:10], expected["risk"][:10], atol=1e-5)
    found = formula(open_model(model), open_model(model).target().name)
    np.testing.assert_allclose(risks, [worked(found, row) for _, row in patients.iterrows()])
    assert exported["calc_percent"].equals(exported["risk_percent"].str.replace(".", ","))
    shown = exported["risk_percent"].str.lstrip("<>").astype(float)
    np.testing.assert_allclose(shown, 100 * risks, atol=1)
    exported.to_csv(tmp_path / "export.csv", index=False)
    np.testing.assert_allclose(
        model.predict(tmp_path / "export.csv").drop(columns="flag"), expected.drop(columns="flag")
    )


def test_update_reads_the_export_with_its_outcome(tmp_path):
    model = model_of("awkward")
    patients = questions("awkward", 30).assign(died=["dead", "alive", "NA"] * 10)
    patients.loc[0, "meta"] = "NA"
    submissions(converted(model, tmp_path), patients).to_csv(tmp_path / "rows.csv", index=False)
    labelled = reader_for(open_model(model)).labelled(tmp_path / "rows.csv", "died", None)
    assert labelled.outcomes["died"].y.tolist() == [1, 0] * 10
    assert set(labelled.prepared) == set(model.inputs) and pd.isna(
        labelled.prepared["meta"].iloc[0]
    )
    checked = Study(file={"coding_checked": {"died": True}})
    after = model.update(tmp_path / "rows.csv", outcome="died", study=checked)
    assert open_model(after).sources[-1].size == 20 and set(after.inputs) == set(model.inputs)


@pytest.mark.parametrize(
    ("lactate", "notes"),
    [
        (None, {"risk_shown"}),
        ("2", {"risk_shown"}),
        ("900", {"risk_shown", "risk_doubted", "check_lactate"}),
        ("-1", {"risk_refused", "risk_doubted", "check_lactate"}),
    ],
)
def test_no_risk_is_shown_for_an_impossible_value(lactate, notes, tmp_path):
    form = converted(model_of("cohort"), tmp_path)
    data = etree.fromstring(etree.tostring(form.find(".//instance/data")))
    data.find("lactate").text = lactate
    shown = (b for b in form.iterfind(".//bind[@relevant]") if data.xpath(b.get("relevant")))
    assert {bind.get("nodeset").removeprefix("/data/") for bind in shown} == notes
    constraint = form.find(".//bind[@nodeset='/data/lactate']").get("constraint")
    assert data.find("lactate").xpath(constraint) == ("risk_shown" in notes)


def test_names_that_would_clash_stay_apart():
    variables = ["a b", "a_b", "A b", "âge", "age", "crp>5", "crp<5", "meta", "2nd", "体温"]
    names = _names(variables)
    assert len({name.lower() for name in names.values()}) == len(variables)
    assert all(re.fullmatch(r"[A-Za-z_][\w.-]*", name, re.ASCII) for name in names.values())
    assert [unescaped(names[name]) for name in variables[:7]] == variables[:7]


def test_labels_stay_text_in_both_languages(tmp_path):
    form = converted(model_of("awkward"), tmp_path, language="fr")
    assert form.find(".//translation[@default]").get("lang") == "Français (fr)"
    for translation in form.iterfind(".//translation"):
        text = re.sub(r"[\\\u2060]", "", " ".join(translation.itertext()))
        assert all(label in text for label in AWKWARD)
        figure = "calc_percent" if translation.get("default") else "risk_percent"
        assert [out.get("value").strip() for out in translation.iter("output")] == [
            f"/data/{figure}"
        ]


@pytest.mark.skipif(not shutil.which("java"), reason="ODK Validate needs Java on PATH")
def test_odk_validate_accepts_the_form(tmp_path):
    assert converted(model_of("awkward"), tmp_path, validate=True).tag.endswith("html")
