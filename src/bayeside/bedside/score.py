"""The short score: a few lines of small points, and three to five risk groups."""

from bayeside.bedside.bands import band_numbers, bands_of
from bayeside.bedside.card import cutoff_of, line_of
from bayeside.bedside.pages import render
from bayeside.bedside.words import Words
from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.model import RiskModel
from bayeside.model.invented import PATIENTS_JUDGED, invent
from bayeside.model.points import Scorecard, scorecard
from bayeside.report.score import totals_name
from bayeside.study import Language


def score(model: RiskModel, outcome: str, language: Language, items: int) -> str:
    words, card = Words(model, language), scorecard(model, outcome, items)
    if not card.findings:
        raise DataError(Message("bedside.no_score", outcome=outcome))
    lines = []
    for finding in card.findings:
        line = line_of(words, finding)
        labels = [label for label, _ in line.choices]
        bands = [(" · ".join(labels[at] for at in own), points) for own, points in finding.bands]
        lines.append(line._replace(choices=bands))
    kept, inputs = len(lines), len(model.target(outcome).evidence)
    left_out = [words("score.left_out", kept=kept, total=inputs)] * (kept < inputs)
    own = bands_of(model, outcome)
    advice = [*((words.band(band), words.advice(band)) for band in own), ("", "")]
    return render(
        "score",
        words=words,
        outcome=outcome,
        cautions=words.cautions(outcome),
        lines=lines,
        banded=bool(own),
        cutoff=cutoff_of(words, card),
        groups=[
            (totals_name(totals), words.percent(risk), *advice[band_numbers(own, [risk])[0]])
            for totals, (_, risk) in zip(card.runs, card.table, strict=True)
        ],
        notes=[
            " ".join([words("score.not_measured"), words("card.many_gaps")]),
            " ".join([*left_out, words("score.rougher"), *_agreement(words, card)]),
            " ".join([words("card.full_model"), *words.record(outcome)]),
            " ".join(words.footer()),
        ],
    )


def _agreement(words: Words, card: Scorecard) -> list[str]:
    """How often the score's advice is not the calculator's."""
    model, bands = words.model, bands_of(words.model, card.outcome)
    if not bands:
        return []
    patients = invent(model, card.outcome, PATIENTS_JUDGED, seed=1)
    ours, exact = (
        band_numbers(bands, risks)
        for risks in (card.risks(patients), model.risks(patients, card.outcome))
    )
    lower, higher = (words.percent(float(each.mean())) for each in (ours < exact, ours > exact))
    return [words("score.other_band", lower=lower, higher=higher)]
