"""One column on its way to being typed: its cells, its declarations and where to point."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from bayeside.core.errors import DataError
from bayeside.core.messages import counted, listing, quoted
from bayeside.reading.cells import Cells
from bayeside.reading.words import GAP_WORDS, as_text, level_key, plain_number, word
from bayeside.study import Variable

if TYPE_CHECKING:
    from bayeside.reading.table import Table


@dataclass(frozen=True, eq=False)
class Field:
    table: "Table"
    name: str
    cells: Cells

    @property
    def declared(self) -> Variable:
        return self.table.study.variable(self.name)

    def note(self, text: str) -> None:
        self.table.note(f"Column {self.name!r}: {text}")

    def reject(self, values: Iterable[int], fault: str, mend: str) -> NoReturn:
        """Refuse the cells that hold these values, naming the first few by row."""
        codes = self.cells.codes
        rows = np.flatnonzero(np.isin(codes, list(values)))
        _, firsts = np.unique(codes[rows], return_index=True)
        shown = rows[np.sort(firsts)[:5]] if len(firsts) > 1 else rows[:5]
        texts = [quoted(as_text(self.cells.values[codes[row]])) for row in shown]
        labels = self.table.index[shown].tolist()
        others = [f"{text} in row {row}" for text, row in zip(texts[1:], labels[1:], strict=True)]
        if len(rows) > len(shown):
            others.append(counted(len(rows) - len(shown), "more cell"))
        also = f" (also {', '.join(others)})" if others else ""
        place = self.table.where(self.name, labels[0])
        raise DataError(f"{place}: {texts[0]} {fault}{also}. {mend}")

    def without_gaps(self, keep: Sequence[str] = (), *, gap_words: bool = True) -> "Field":
        """This column without its missing-value codes. Words in `keep` are true categories."""
        cells, declared = self.cells, self.declared
        gaps = np.zeros(len(cells.values), dtype=bool)
        if codes := (*self.table.study.missing, *declared.missing):
            keys = {level_key(code) for code in codes}
            gaps |= np.isin(cells.plain, [plain_number(key) for key in keys])
            gaps[[i for i, text in cells.words.items() if level_key(text) in keys]] = True
        else:
            keys = set()
        words = cells.words
        if cells.labels:
            words = {i: word(cells.labels.get(text, text)) for i, text in enumerate(cells.texts)}
            gaps[[i for i, text in words.items() if text in keys]] = True
        if gap_words and (usual := [i for i, text in words.items() if text in GAP_WORDS]):
            kept = {word(level) for level in (*keep, *declared.levels)}
            if {"+", "++", "+++"} & {*words.values(), *kept}:
                kept.add("-")  # a negative dipstick
            usual = [i for i in usual if words[i] not in kept and not gaps[i]]
            gaps[usual] = True
            if seen := sorted({as_text(cells.values[i]) for i in usual} - {""}):
                count = counted(int(cells.counts[usual].sum()), "cell")
                self.note(f"read {listing(seen)} as missing ({count}).")
        return replace(self, cells=cells.without(gaps))
