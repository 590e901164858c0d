"""When two spellings are the same word."""

import unicodedata
from functools import lru_cache

YES_WORDS = frozenset({"1", "yes", "y", "true", "oui", "o", "vrai", "present", "checked"})
NO_WORDS = frozenset({"0", "no", "n", "false", "non", "faux", "absent", "unchecked"})


@lru_cache(maxsize=4096)
def fold(text: str) -> str:
    """`text` without letter case, Latin accents or stray spaces."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not "\u0300" <= c <= "\u036f")
    return " ".join("".join(letters).casefold().split())
