"""The words by which a table of results shows itself to be a whole equation."""

import re

from bayeside.core.spelling import fold

_INTERCEPT = re.compile(
    r"intercept|constante?|const|cons|intercepto|(b|beta|β) ?0|ordonnee a l origine"
)


def heading_key(text: str) -> str:
    """Its words, without case, accents or punctuation."""
    return " ".join(re.findall(r"[^\W_]+", fold(text)))


def names_intercept(text: str) -> bool:
    """As R, Stata, SPSS and papers write it."""
    return bool(_INTERCEPT.fullmatch(heading_key(text)))
