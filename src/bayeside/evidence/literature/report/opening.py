"""What a score from published studies amounts to, in plain words."""

import numpy as np

from bayeside.core.messages import counted
from bayeside.evidence.literature.building import Built
from bayeside.evidence.literature.pooling import EffectSizes
from bayeside.evidence.literature.reading.factors import key
from bayeside.evidence.literature.score import Distribution
from bayeside.report.formatting import percent
from bayeside.study import in_language

FEWEST_STUDIES = 3
MOST_NAMED = 8


def findings(built: Built, records: EffectSizes, spread: Distribution) -> list[str]:
    model, pooled = built.model, built.pooled
    studies = len({key(result.study) for result in records.results if result.study})
    origin = f" of {studies:,} {'study' if studies == 1 else 'studies'}" * bool(studies)
    said = [
        f"{model.study.label(model.target().name)}: a score of "
        f"{counted(len(pooled.points), 'factor')}, from "
        f"{counted(len(records.results), 'published result')}{origin}."
    ]
    scores = spread.percentiles(np.array([10, 90]))
    low, high = pooled.risk_at(scores)[:, 0]
    table = built.baselines.table
    where = f" ({model.study.level_label(table.name, table.states[0])})" if table else ""
    said.append(
        f"At least eight patients in ten are expected to score from {scores[0]} to {scores[1]} "
        f"points, which is a risk of {percent(low)} to {percent(high)}{where}."
    )
    if built.corrected:
        said.append(
            f"The weights of {counted(len(built.corrected), 'factor')} were corrected for how "
            "findings go together in the cohort."
        )
    return said


def cautions(built: Built, records: EffectSizes, labels: dict[str, str]) -> list[str]:
    said, pooled = [in_language(text) for text in built.model.cautions], built.pooled
    few = (np.bincount(records.owner) < FEWEST_STUDIES) & ~records.already_pooled
    if names := [labels[term] for term, thin in zip(records.terms, few, strict=True) if thin]:
        said.append(
            f"Only one or two studies report {'; '.join(names[:MOST_NAMED])}"
            f"{' and others' * (len(names) > MOST_NAMED)}, so those intervals rest on the prior."
        )
    guessed = pooled.assumed_frequencies or pooled.borrowed_frequencies
    mends = ["how common each factor is"] * bool(guessed)
    mends += ["which factors go together"] * bool(pooled.uncorrected)
    if mends:
        said.append(
            f"Your own patients, even without outcomes, would show {' and '.join(mends)}. "
            "Pass their file as --cohort."
        )
    said.append(
        "Each factor must be known before the outcome. Treatments and complications have large "
        "odds ratios, but foretell nothing."
    )
    return said
