"""Help, and mistakes in a command, are in the reader's language."""

import pytest


def test_help_has_no_english_frame(bayeside_command):
    said = "".join(
        bayeside_command(*job, "--help", "--language", "fr").out for job in ([], ["cohort"])
    )
    assert "Utilisation" in said and "[obligatoire]" in said and "Afficher cette aide" in said
    assert not any(word in said for word in ("Usage", "required", "default", "choices", "Display"))


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("cohrt", "Vouliez-vous dire «\xa0cohort\xa0»"),
        ("cohort f --outcome a --out o --quik", "Vouliez-vous dire «\xa0--quick"),
        ("cohort f --outcome a", "Il faut une valeur pour --out."),
        ("cohort f --outcome a --out o --out p", "--out ne peut être donné qu’une fois"),
        ("cohort f --outcome a --out o --seed x", "--seed ne peut pas valoir «\xa0x"),
        ("cohort f --outcome a --out o --method x", "Choisissez additive ou tables"),
        ("cohort f g --outcome a --out o", "aucune option\xa0: «\xa0g"),
    ],
)
def test_a_mistake_is_named(bayeside_command, command, said):
    ran = bayeside_command(*command.split(), "--language", "fr")
    assert ran.code == 2 and said in ran.err
