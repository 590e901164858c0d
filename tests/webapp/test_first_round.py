"""From a panel's list of signs to the workbook of its second round."""

import openpyxl


def test_a_first_round_gives_the_workbook_of_the_second(visiting, tmp_path):
    her, signs = visiting(locale="fr-FR"), tmp_path / "signes.csv"
    signs.write_text("Signe;Facteur;Ada\nMéléna;Saignement;x\nComa;Conscience;x\n", "utf-8")
    her.press("#start-experts")
    her.give(signs, "signs")
    her.download("#second-round").save_as(second := tmp_path / "second.xlsx")
    book = openpyxl.load_workbook(second)
    assert [book.active[cell].value for cell in ("A6", "A8")] == ["Saignement", "Conscience"]
    for cell, value in {"A5": "décès", "E5": 4, "E6": 6, "E7": 2, "E8": 5, "E9": 1}.items():
        book.active[cell] = value
    book.save(second)
    her.give(second)
    her.press("#continue")
    her.build()
    assert "Méléna" in (her.project_folder() / "results/1/tables/signs.csv").read_text("utf-8")
