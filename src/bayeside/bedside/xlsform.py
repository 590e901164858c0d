"""The XLSForm, for ODK and KoBo: it shows the risk, and collects the rows that `update` reads.

It has no groups, since they would put their names in front of each exported column's.
"""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from bayeside.bedside.bands import Band, bands_of
from bayeside.bedside.expressions import Cell, decimal, spell
from bayeside.bedside.formula import Formula, formula
from bayeside.bedside.questions import FormField, questionnaire
from bayeside.bedside.steps import LACKING, RISK, answer, entered
from bayeside.bedside.words import Words
from bayeside.bedside.xlsx import add_examples, new_book
from bayeside.core.messages import languages
from bayeside.core.spelling import fold
from bayeside.model import RiskModel, Target
from bayeside.reading.odk import is_reserved
from bayeside.reading.words import level_key, name_key
from bayeside.study import NO, YES, Language
from bayeside.study.units import SAME_UNIT, unit_change

Row = dict[str, str]
Wording = Callable[[Words], str]

# Names that a form uses for itself.
_RESERVED = {"meta", "instanceID", "data"}
# The reader takes each of these as a gap, unless it is one of the variable's levels.
_GAP_NAMES = ("NA", "missing", "ND", "not measured")
# Stands for the risk in a label, until the label's own text has been made harmless.
_RISK_MARK = "\ue000"


def xlsform(model: RiskModel, outcome: str, language: Language = "en") -> bytes:
    """The form asks for every input and outcome, in both languages, and shows one risk."""
    words, found = Words(model, language), formula(model, outcome)
    outcomes = [target.name for target in model.targets]
    everything = (*found.asked.questions, *questionnaire(model, outcomes).questions)
    questions = list({question.name: question for question in everything}.values())
    variables = [*(question.name for question in questions), *outcomes]
    form = _Form(model, _names(variables), {*map(name_key, [*variables, *model.study.variables])})

    how = "form.required" if LACKING in found.steps else "form.skip"
    form.note("about", lambda w: w.title(outcome), lambda w: f"{w.population()} {w(how)}")
    for question in questions:
        form.ask(question)
    form.show_risk(found, outcome)
    for target in model.targets:
        if all(target.name != question.name for question in questions):
            form.ask_outcome(target)
    # A new model makes a new version of the same form, so that its submissions stay together.
    settings = {
        "form_title": _parted(words.title(outcome)),
        "form_id": f"bayeside_{_digest([outcome, model.study.title])}",
        "version": _digest([form.survey, form.choices]),
        "default_language": _language_name(words),
    }
    with new_book() as (book, file):
        sheets = {"survey": form.survey, "choices": form.choices, "settings": [settings]}
        for name, rows in sheets.items():
            sheet, headings = book.add_worksheet(name), list({key: 0 for r in rows for key in r})
            sheet.write_row(0, 0, headings, book.add_format({"bold": True}))
            for number, row in enumerate(rows, start=1):
                sheet.write_row(number, 0, [row.get(heading, "") for heading in headings])
            sheet.set_column(0, len(headings), 28)
            sheet.freeze_panes(1, 0)
        add_examples(book, words, outcome, found)
    return file.getvalue()


@dataclass(eq=False)
class _Form:
    model: RiskModel
    # Each variable's name in the form, and the spellings that no other field may take.
    names: dict[str, str]
    taken: set[str]
    survey: list[Row] = field(default_factory=list)
    choices: list[Row] = field(default_factory=list)

    def note(self, name: str, label: Wording, hint: Wording | None = None, **rest: str) -> None:
        texts = self._texts(label=label, **({"hint": hint} if hint else {}))
        self.survey.append({"type": "note", "name": self._fresh(name), **texts, **rest})

    def ask(self, question: FormField) -> None:
        column, name = question.column, self.names[question.name]
        texts = self._texts(
            label=lambda w: w.with_unit(column.name), hint=lambda w: w.hint(question)
        )
        if column.levels:
            kind = self._list(column.levels, lambda w: [*w.states(column), w("not_measured")])
            self.survey.append({"type": kind, "name": name, **texts})
            return
        if limits := question.range:
            texts["constraint"] = f"not({_outside('.', limits)})"
            texts |= self._texts(constraint_message=lambda w: w.refusal(question))
        declared, stored = self.model.study.variable(column.name), name
        if declared.written_in:
            name = self.names[column.name] = self._fresh(f"calc_value_typed_{stored}")
        kind = "integer" if question.whole else "decimal"
        self.survey.append({"type": kind, "name": name, **texts})
        if declared.unit and declared.written_in:
            # The export holds the value in the model's unit, whichever ward's form it came from.
            back = (
                unit_change(column.name, declared, declared.unit, declared.written_in) or SAME_UNIT
            )
            value = f"round(${{{name}}} * {decimal(back.factor)} + {decimal(back.shift)}, 6)"
            calculation = f"if(string-length(${{{name}}}) > 0, {value}, '')"
            self.survey.append({"type": "calculate", "name": stored, "calculation": calculation})
        if usual := column.usual:
            self.note(
                f"check_{stored}",
                lambda w: f"{w.label(column.name)}. {w.between('entry.unusual', usual)}",
                relevant=_outside(self._given(question), usual),
            )

    def ask_outcome(self, target: Target) -> None:
        """Its choices are written as the training file wrote them."""
        others = target.others or ((YES,) if target.event == NO else (NO,))

        def labels(words: Words) -> list[str]:
            if words.is_described(target.name) and len(others) == 1:
                return [words("level.no"), words("level.yes"), words("form.unknown")]
            written = (words.level(target.name, level) for level in (*others, target.event))
            return [*written, words("form.unknown")]

        kind = self._list((*others, target.event), labels)
        texts = self._texts(label=lambda w: w.label(target.name), hint=lambda w: w("form.outcome"))
        self.survey.append({"type": kind, "name": self.names[target.name], **texts})

    def _work_out(self, found: Formula) -> str:
        """Add the formulas as calculations. Returns where the risk is."""
        places: dict[Cell, str] = {}
        for question in found.asked.questions:
            name, given = question.name, self._given(question)
            places[entered(name)] = f"if(string-length({given}) > 0, 1, 0)"
            places[answer(name)] = given
            if levels := question.column.levels:
                picks = [f"if({given} = '{_choice(v)}', {n}, 0)" for n, v in enumerate(levels, 1)]
                number = self._calculate(f"calc_level_{self.names[name]}", " + ".join(picks))
                places[entered(name)] = f"if({number} > 0, 1, 0)"
                places[answer(name)] = f"({number} - 1)"
        for cell, step in found.steps.items():
            name = "risk" if cell == RISK else f"calc_{cell.role}_{_plain(cell.name)}".rstrip("_")
            calculation = spell(step, places.__getitem__, "xpath")
            if cell == RISK and LACKING in places:
                calculation = f"if({places[LACKING]} > 0, '', {calculation})"
            places[cell] = self._calculate(name, calculation)
        return places[RISK]

    def show_risk(self, found: Formula, outcome: str) -> None:
        def label(w: Words) -> str:
            return w("form.risk", outcome=w.outcome(outcome), risk=w("percent", number=_RISK_MARK))

        def hint(w: Words) -> str:
            cautions = [*w.cautions(outcome), *w.rough(found.approximation_errors)]
            return " ".join(
                [
                    *cautions,
                    *w.record(outcome),
                    w.approximation(*found.approximation_errors),
                    *w.footer(),
                ]
            )

        exact, bands = self._work_out(found), bands_of(self.model, outcome)
        risk = self._calculate("calc_shown", _short_of_next(exact, bands)) if bands else exact
        rounded = f"round(100 * {risk}, if({risk} < 0.1, 1, 0))"
        shown = f"if({risk} < 0.001, '<0.1', if({risk} > 0.99, '>99', {rounded}))"
        given = f"string-length({exact}) > 0" if LACKING in found.steps else ""
        percent = self._calculate("risk_percent", f"if({given}, {shown}, '')" if given else shown)
        with_comma = self._calculate("calc_percent", f"translate({percent}, '.', ',')")
        self.note("risk_shown", label, hint)
        row, questions = self.survey[-1], found.asked.questions
        for words in self._speakers():
            column = f"label::{_language_name(words)}"
            figure = with_comma if words("page.decimal_mark") == "," else percent
            row[column] = row[column].replace(_RISK_MARK, figure)

        impossible = [_outside(self._given(q), q.range) for q in questions if q.range]
        unusual = [_outside(self._given(q), q.column.usual) for q in questions if q.column.usual]
        # In a browser, a form goes on calculating with a value that it has refused.
        if refused := " or ".join(impossible):
            row["relevant"] = f"not({refused})"
            self.note("risk_refused", lambda w: w("sheet.correct"), relevant=refused)
        if given:
            row["relevant"] = " and ".join(filter(None, [row.get("relevant"), given]))
            self.note(
                "risk_lacking", lambda w: " ".join(w.cautions(outcome)), relevant=f"not({given})"
            )
        for at, band in enumerate(bands):
            above = [f"{exact} < {decimal(other.start)}" for other in bands[at + 1 : at + 2]]
            tests = [row.get("relevant"), f"{exact} >= {decimal(band.start)}", *above]
            advice = partial(Words.band_with_advice, band=band)
            self.note(f"risk_band_{at + 1}", advice, relevant=" and ".join(filter(None, tests)))
        if unusual:
            self.note("risk_doubted", lambda w: w("sheet.check"), relevant=" or ".join(unusual))

    def _given(self, question: FormField) -> str:
        return f"${{{self.names[question.name]}}}"

    def _speakers(self) -> list[Words]:
        return [Words(self.model, code) for code in languages()]

    def _calculate(self, name: str, calculation: str) -> str:
        name = self._fresh(name)
        self.survey.append({"type": "calculate", "name": name, "calculation": calculation})
        return f"${{{name}}}"

    def _list(self, levels: Sequence[str], labels: Callable[[Words], list[str]]) -> str:
        """Add a list of the levels and a gap. Returns the type of a question that offers it."""
        name, keys = f"list_{len(self.survey)}", set(map(level_key, levels))
        gap = next(word for word in _GAP_NAMES if level_key(word) not in keys)
        worded = {f"label::{_language_name(words)}": labels(words) for words in self._speakers()}
        for at, level in enumerate([*levels, gap]):
            texts = {column: _inert(lines[at]) for column, lines in worded.items()}
            self.choices.append({"list_name": name, "name": _choice(level), **texts})
        return f"select_one {name}"

    def _texts(self, **columns: Wording) -> Row:
        return {
            f"{column}::{_language_name(words)}": _inert(wording(words))
            for column, wording in columns.items()
            for words in self._speakers()
        }

    def _fresh(self, name: str) -> str:
        """A name that no reader of the export could take for one of the variables."""
        while name_key(name) in self.taken:
            name += "_x"
        self.taken.add(name_key(name))
        return name


def _short_of_next(risk: str, bands: Sequence[Band]) -> str:
    """The risk, held down where it would be rounded up into the next band."""
    shown = risk
    for band in reversed(bands):
        top = decimal(band.below)
        if band.low:
            shown = (
                f"if({risk} < {decimal(band.start)}, if({risk} > {top}, {top}, {risk}), {shown})"
            )
    return shown


def _outside(value: str, limits: tuple[float, float]) -> str:
    """False where nothing was entered."""
    ends = zip("<>", limits, strict=True)
    return " or ".join(f"{value} {sign} {decimal(end)}" for sign, end in ends if math.isfinite(end))


def _names(variables: Iterable[str]) -> dict[str, str]:
    """Valid names, which the reader of the export matches to the variables again."""
    names = {name: _plain(name) for name in variables}
    uses = Counter(map(name_key, names.values()))
    for name, plain in names.items():
        if uses[name_key(plain)] > 1:
            names[name] = re.sub("^[^a-z]|[^a-z0-9_]", _spelt_out, name)
        elif plain in _RESERVED or is_reserved(plain):
            names[name] = f"{plain}_"
        elif not re.match("[A-Za-z_]", plain):
            names[name] = f"_{plain}"
    return names


def _plain(name: str) -> str:
    def letter(hit: re.Match[str]) -> str:
        bare = fold(hit[0])
        return bare if re.fullmatch("[a-z0-9]+", bare) else _spelt_out(hit)

    return re.sub("[^A-Za-z0-9_.-]", letter, name.replace(" ", "_"))


def _choice(level: str) -> str:
    """A level as a choice's name, which formulas quote and spreadsheets later open."""
    return re.sub(r"""['"‘’“”]|\$(?=\{)|^[=@]|^[+-](?![\d.]+$)""", _spelt_out, level)


def _spelt_out(hit: re.Match[str]) -> str:
    """The form that `reading.words.unescaped` undoes."""
    return f"_u{ord(hit[0]):02X}_"


def _inert(text: str) -> str:
    """Text that is not read as Markdown. A lone mark is harmless, and is left as it is, since
    some apps show the backslashes in a choice's label.
    """
    marks = "".join(mark for mark in "*_" if text.count(mark) > 1)
    return re.sub(f"(?m)^#|[{marks}]" if marks else "(?m)^#", r"\\\g<0>", _parted(text))


def _parted(text: str) -> str:
    """An unseen joiner breaks up references, tags and links."""
    openings = r"\$(?=\{)|<(?=[\w/!])|&(?=[\w#])|\](?=\()|instance(?=\()"
    return re.sub(openings, "\\g<0>\u2060", text)


def _language_name(words: Words) -> str:
    return f"{words('page.language')} ({words.language})"


def _digest(content: object) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()[:10]
