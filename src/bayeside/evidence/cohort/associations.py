"""What goes with what among all the patients. These describe; no model is learned from them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside import structure
from bayeside.core.messages import Words
from bayeside.evidence.cohort import tiered
from bayeside.evidence.cohort.enrolment import Enrolment
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.fitting.sample import Sample
from bayeside.model.outcome import Outcome
from bayeside.report.formatting import sentences
from bayeside.report.names import finding_name, input_name, is_yes_or_no, level_name
from bayeside.structure.rules import MOST_FINDINGS
from bayeside.study import BINARY, YES, Column, Study

# In a large cohort nearly every rule is significant, and a chain of feeble rules would stand in
# for a strong one. So chains are made of rules that hold more often than not, and that avoid
# this share of the exceptions that chance would give.
LEAST_CONFIDENCE, LEAST_LOEVINGER = 0.5, 0.3
MOST_LINKS, MOST_ENDINGS = 100, 8


@dataclass(frozen=True, eq=False)
class Associations:
    implications: structure.Implications
    # The rules that the graph and its paths are made of.
    strong: structure.Implications
    # Each finding in words, and each variable's tier.
    labels: Mapping[str, Words]
    tiers: Mapping[str, int]
    # Variables for which the rules had no room.
    left_out: tuple[str, ...]
    # By outcome: its evidence's mutual information with it, in bits.
    information: Mapping[str, pd.Series]
    # Each finding's variable, and the state in which it is present.
    states: Mapping[str, tuple[Column, int]]


def associations(enrolment: Enrolment) -> Associations:
    recipe, study, outcomes = enrolment.recipe, enrolment.study, enrolment.outcomes
    # Where there is no room for all, the best recorded stay: a choice that no outcome enters.
    recorded = enrolment.frame[[*recipe.inputs, *recipe.intermediates]].count()
    names = [*outcomes, *sorted(recorded.index, key=lambda name: (-recorded[name], name))]
    sample = Sample.of(enrolment.frame, names, study, states=2)
    sizes = [len(c.states) if len(c.states) > 2 else 1 for c in sample.columns]
    count = int(np.searchsorted(np.cumsum(sizes), MOST_FINDINGS, "right"))
    columns, first = sample.columns[:count], outcomes[names[0]].at_horizon
    present = {
        column.name: _worse_state(column, codes, first, study)
        for column, codes in zip(columns, sample.codes, strict=False)
        if len(column.states) <= 2
    }
    # Numbered states, since two of a user's may differ only in what the search ignores.
    numbered = tuple(tuple(map(str, range(len(column.states)))) for column in columns)
    found = structure.implications(
        structure.Discrete(tuple(names[:count]), numbered, sample.codes[:count]),
        present={name: str(state) for name, state in present.items()},
        intensity=CohortOptions.of(study).intensity,
        corrected=CohortOptions.of(study).correct_rules,
    )
    labels, states = {}, {}
    for finding, name in found.variables.items():
        state = present[name] if name in present else int(finding.rpartition("=")[2])
        states[finding] = sample.columns[sample.numbers[name]], state
        labels[finding] = _state_label(*states[finding], study)
    finer = Sample.of(enrolment.frame, [*outcomes, *recipe.inputs], study).discrete
    information = {
        t.name: structure.mutual_information(finer, t.name).loc[
            lambda s, t=t: s.index.isin(t.evidence)
        ]
        for t in recipe.targets
    }
    tiers = tiered.tiers(names[:count], recipe.targets, study)
    strong = _strong(found, list(outcomes))
    return Associations(found, strong, labels, tiers, tuple(names[count:]), information, states)


def _strong(found: structure.Implications, outcomes: list[str]) -> structure.Implications:
    """The firm rules among findings, and the strongest few that end in each outcome."""
    rules = found.significant
    starts, ends = (
        rules[side].map(found.variables).isin(outcomes) for side in ("antecedent", "consequent")
    )
    firm = (rules["confidence"] >= LEAST_CONFIDENCE) & (rules["loevinger"] >= LEAST_LOEVINGER)
    endings = rules[ends & ~starts].groupby("consequent").head(MOST_ENDINGS)
    # A step down in risk would let a detour hide a finding's own, stronger rule to the outcome.
    risks = endings.groupby("antecedent")["confidence"].max()
    before, after = (rules[side].map(risks).fillna(0) for side in ("antecedent", "consequent"))
    links = rules[firm & ~starts & ~ends & (after >= before)].head(MOST_LINKS)
    return replace(found, rules=pd.concat([links, endings]).sort_index())


def _state_label(column: Column, state: int, study: Study) -> Words:
    """A finding as a clinician would say it: "Age ≥65", "Diabetes", "Sex: female"."""
    label, level = input_name(study, column.name), column.states[state]
    if level == YES and is_yes_or_no(study, column.name, column.levels):
        return label
    if column.levels:
        return finding_name(study, column.name, level)
    return sentences(label, level_name(study, column.name, level))


def _worse_state(column: Column, codes: np.ndarray, outcome: Outcome, study: Study) -> int:
    """Yes; else the side that the study calls worse; else the side with more events."""
    if len(column.states) < 2:
        return 0
    if column.levels == BINARY:
        return 1
    if not column.levels and (worse := study.variable(column.name).worse):
        return int(worse == "high")
    known = (codes >= 0) & outcome.known
    sizes = np.bincount(codes[known], minlength=2).clip(1)
    return int(np.argmax(np.bincount(codes[known], outcome[known].y, 2) / sizes))
