"""One French term for one thing, whichever report it is in."""

import re
from pathlib import Path

import pytest

import bayeside

FRENCH = (Path(bayeside.__file__).parent / "locales/fr.po").read_text("utf-8").replace('"\n"', "")
# What is written, and what would be a drift from it.
TERMS = {
    "constante": "ordonnée à l’origine",
    "pli": r"\bblocs?\b",
    "p corrigé": r"\bp ajusté",
    "écart type": "écarts?-types?",
    "logit": "log-odds|log-cote",
    "critère de jugement": r"\b(?:une|cette|leur) issue\b|[Ll]’issue(?! du séjour)",
    "période": "tranches? (?:vides?|précédente|de {width})",
    "hypothèse": "supposition",
    "odds ratios publiés": "rapports de cotes publiés",
    "\u00a0; }": ":; }",
}


@pytest.mark.parametrize(("term", "drift"), TERMS.items())
def test_a_term_does_not_drift(term, drift):
    assert term in FRENCH
    assert re.findall(f".{{0,40}}(?:{drift})", FRENCH) == []
