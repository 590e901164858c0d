"""The Word file holds the study, in either language, and opens in LibreOffice."""

import json
import shutil
import subprocess

import docx
import pytest
from invented import patients

import bayeside

HOSTILE = "<w:p>&\x0b=1+1"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    declared = bayeside.Study(
        variables={"age": {"label": {"en": "Age", "fr": "Âge"}}, "ward": {"label": HOSTILE}},
        credit={"en": "Invented data.", "fr": "Données fictives."},
    )
    folder = tmp_path_factory.mktemp("study")
    frame = patients(300, gaps=0.05)[0]
    return bayeside.cohort(frame, "died", study=declared, quick=True, out=folder), folder


def text_of(path):
    document = docx.Document(path)
    cells = (cell.text for table in document.tables for row in table.rows for cell in row.cells)
    return "\n".join([*(paragraph.text for paragraph in document.paragraphs), *cells])


def test_a_folder_in_english_gives_a_paper_in_french(study, tmp_path, bayeside_command):
    results, folder = study
    out = tmp_path / "article.docx"
    ran = bayeside_command("export", folder, "--to", "manuscript", "--language", "fr", "--out", out)
    text, document = text_of(out), docx.Document(out)
    assert ran.code == 0
    auc = f"{results.performance['died']['auc'].value:.2f}".replace(".", ",")
    for words in ("Méthodes", f"l’AUC était de {auc}", "Âge", "Données fictives.", "Constante"):
        assert words in text
    assert "Tableau\xa01. Caractéristiques des patients" in text
    assert "<w:p>& =1+1" in text and " the " not in text
    assert not document.core_properties.author
    marked = [r for p in document.paragraphs for r in p.runs if r.font.highlight_color]
    assert marked and all("À compléter" in run.text for run in marked)
    assert len(document.inline_shapes) >= 5
    for picture in document.inline_shapes:
        part = document.part.related_parts[
            picture._inline.graphic.graphicData.pic.blipFill.blip.embed
        ]
        assert part.image.px_width / picture.width.inches >= 299


def test_results_in_memory_give_the_same_paper(study, tmp_path):
    results, folder = study
    ours = bayeside.export(results, "manuscript", tmp_path / "a.docx")
    saved = bayeside.export(folder / "results.json", "manuscript", tmp_path / "b.docx")
    assert text_of(ours) == text_of(saved)


def test_what_holds_no_results_is_refused(study, tmp_path):
    results, folder = study
    saved = json.loads((folder / "manuscript.json").read_text())
    with pytest.raises(bayeside.DataError, match="A model alone"):
        bayeside.export(results.model, "manuscript", tmp_path / "a.docx")
    with pytest.raises(bayeside.DataError, match="holds no manuscript"):
        bayeside.export(tmp_path, "manuscript", tmp_path / "a.docx")
    next(p for p in saved["parts"] if p["kind"] == "figure")["recipe"][0] = "core.files:write_file"
    for content in ("{", json.dumps(saved)):
        (tmp_path / "manuscript.json").write_text(content)
        with pytest.raises(bayeside.DataError, match="is damaged"):
            bayeside.export(tmp_path, "manuscript", tmp_path / "a.docx")


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not on PATH")
def test_libreoffice_shows_every_heading_of_table_one_unbroken(study, tmp_path):
    out = bayeside.export(study[1], "manuscript", tmp_path / "a.docx", language="fr")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["soffice", profile, "--headless", "--convert-to", "pdf", "--outdir", tmp_path, out]
    subprocess.run(convert, check=True, capture_output=True)
    shown = subprocess.check_output(["pdftotext", tmp_path / "a.pdf", "-"], text=True)
    assert {"Manquants", "corrigé", "Événements", "TRIPOD+AI"} <= set(shown.split())
