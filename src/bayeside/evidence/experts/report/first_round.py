"""The signs that the experts listed, and the factors that they made of them."""

from collections.abc import Iterator, Sequence

import pandas as pd

from bayeside.core.messages import Message, Words, languages, series
from bayeside.evidence.experts.panel import Panel
from bayeside.evidence.experts.signs import FirstRound, Sign
from bayeside.reading.names import Names, study_names
from bayeside.report.content import Block, ReportTable, Section
from bayeside.report.formatting import headed, sentences
from bayeside.study import Study


def signs_by_factor(first: FirstRound, asked: Panel, study: Study) -> dict[str, list[Sign]]:
    """Under the second round's name for each factor, which the first may give by its label."""
    meanings = {study.label(n, each): n for n in asked.factors for each in languages()}
    meanings |= {name: name for name in asked.factors}
    names, groups = Names(meanings), dict[str, list[Sign]]()
    for factor, signs in first.factors.items():
        found = names.find(study_names([factor], study)[0])
        groups.setdefault(meanings[found] if found else factor, []).extend(signs)
    return groups


def mismatches(first: FirstRound, asked: Panel, study: Study) -> Iterator[Message]:
    groups = signs_by_factor(first, asked, study)
    if unasked := [name for name in groups if name not in asked.factors]:
        yield Message("experts.first.unasked", factors=series(unasked))
    if undefined := [study.labels(name) for name in asked.factors if name not in groups]:
        yield Message("experts.first.undefined", factors=series(undefined))


def first_round_section(first: FirstRound, asked: Panel, study: Study) -> Section:
    groups, experts = signs_by_factor(first, asked, study), len(first.experts)
    dropped = [sign for sign in first.signs if not sign.factor]
    rows: list[tuple[Words, Words]] = [
        (study.labels(name), _listed(signs)) for name, signs in groups.items()
    ]
    rows += [(Message("experts.first.dropped"), _listed(dropped))] * bool(dropped)
    data = pd.DataFrame(
        (name, sign.name, sign.definition, len(sign.named_by), "; ".join(sign.named_by))
        for name, signs in (groups | {"": dropped}).items()
        for sign in signs
    ).set_axis(["factor", "sign", "definition", "experts", "named_by"], axis=1)
    caption = sentences(
        Message("experts.first.table"),
        Message("experts.first.named_by", n=experts) if experts else None,
    )
    kept = len(first.signs) - len(dropped)
    shown = headed(rows, "experts.heading.factor", "experts.template.sheet.signs")
    blocks: list[Block] = [
        Message("experts.first.in_words", listed=len(first.signs), kept=kept, count=len(groups)),
        ReportTable("signs", caption, data, shown, whole=True),
    ]
    return Section(Message("experts.first.title"), blocks, role="participants")


def _listed(signs: Sequence[Sign]) -> Message:
    """The most often named first."""
    items = (
        sign.name
        + f" [{sign.definition}]" * bool(sign.definition)
        + f" ({len(sign.named_by)})" * bool(sign.named_by)
        for sign in sorted(signs, key=lambda sign: -len(sign.named_by))
    )
    return Message("report.list", items=items)
