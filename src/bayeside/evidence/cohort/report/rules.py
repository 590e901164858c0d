"""Implication rules: the strongest, their graph, the paths to each outcome, and their tree."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import pandas as pd

from bayeside.evidence.cohort.analysis import Analysis
from bayeside.evidence.cohort.associations import Associations
from bayeside.evidence.cohort.figures import STRONG, cohesive_tree_chart
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.evidence.cohort.report.wording import headed, p_value, share
from bayeside.report.content import Block, Figure, ReportTable, Section
from bayeside.report.graph import Arc, Graph

MOST_LISTED = 12
MOST_FINDINGS_DRAWN, MOST_ARCS_DRAWN = 28, 36
MOST_LEAVES = 30


def rules_section(analysis: Analysis) -> Section:
    linked, outcomes = analysis.associations, list(analysis.outcomes)
    rules, options = linked.implications.significant, CohortOptions.of(analysis.enrolment.study)
    test = (
        "pass Fisher's test at a false discovery rate of 5%"
        if options.correct_rules
        else "reach an intensity of 0.95, with no correction for their number: many may be false"
    )
    opening = (
        "A rule “A → B” says that patients with A have B more often than chance would give. "
        "It is no cause: of two linked findings, the rarer tends to imply the commoner. "
        "Measurements are cut at the study's thresholds, or else at their median. Of "
        f"{len(linked.implications.rules):,} possible rules, {len(rules):,} {test}."
    )
    if linked.left_out:
        opening += (
            f" There was no room for the {len(linked.left_out)} least often recorded variables."
        )
    data = rules.assign(
        **{end: rules[end].map(linked.labels) for end in ("antecedent", "consequent")}
    )
    blocks: list[Block] = [opening, ReportTable("rules", "Rules", data, on_page=False)]
    if len(rules):
        ends = [f for f, name in linked.implications.variables.items() if name in outcomes]
        paths = linked.strong.critical_paths(outcomes, tiers=linked.tiers)
        onward = rules["consequent"].isin(ends)
        others = ~onward & ~rules["antecedent"].isin(ends)
        blocks += [
            *_listed("outcome_rules", "rules that point to an outcome", data[onward]),
            *_listed("finding_rules", "rules among the other findings", data[others]),
            *_graph(linked, outcomes, ends, paths),
            *_paths(linked, paths),
            *_transitions(linked, outcomes),
            *_tree(linked),
        ]
    return Section("Which findings go together", blocks)


def _listed(name: str, what: str, rules: pd.DataFrame) -> list[Block]:
    if rules.empty:
        return [f"There are no {what}."]
    shown = headed(
        (
            (
                f"{row.antecedent} → {row.consequent}",
                f"{row.n_ab:,} of {row.n_a:,} ({share(row.confidence)})",
                share(row.n_b / row.n),
                f"{row.intensity:.3f}",
                f"{row.loevinger:.2f}",
                p_value(row.p_adjusted),
            )
            for row in rules.head(MOST_LISTED).itertuples()
        ),
        *(
            "Rule A → B",
            "B among those with A",
            "B overall",
            "Intensity",
            "Loevinger",
            "Adjusted p",
        ),
    )
    caption = (
        f"The strongest {what}. Intensity is the chance that independence would give more "
        "exceptions than were seen; Loevinger's index is the share of them that are avoided."
    )
    return [ReportTable(name, caption, rules, shown)]


def _graph(
    linked: Associations, outcomes: Sequence[str], ends: Sequence[str], paths: pd.DataFrame
) -> list[Block]:
    edges = set(linked.strong.graph(outcomes, tiers=linked.tiers).edges)
    rules = linked.strong.significant
    confidence = dict(
        zip(
            zip(rules["antecedent"], rules["consequent"], strict=True),
            rules["confidence"],
            strict=True,
        )
    )
    # From the outcome backwards, so that whatever is drawn of a path reaches it.
    critical = [arc for path in paths["path"][:MOST_LISTED] for arc in reversed([*pairwise(path)])]
    drawn: list[tuple[str, str]] = []
    findings: set[str] = set()
    for arc in dict.fromkeys([*critical, *(arc for arc in confidence if arc in edges)]):
        if len(drawn) < MOST_ARCS_DRAWN and len(findings | set(arc)) <= MOST_FINDINGS_DRAWN:
            drawn.append(arc)
            findings.update(arc)
    if not drawn:
        return []
    graph = Graph(
        {finding: linked.labels[finding] for finding in sorted(findings)},
        [Arc(*arc, confidence[arc]) for arc in drawn],
        {finding: linked.tiers[linked.implications.variables[finding]] for finding in findings},
        ends,
    )
    caption = (
        "The implicative graph: strong rules that hold more often than not, and the strongest that "
        "end in an outcome. An arrow is left out where a longer path repeats it, or where it runs "
        "back in time or away from an outcome. Thicker arrows have fewer exceptions."
    )
    if len(drawn) < len(edges):
        caption += (
            f" Of {len(edges):,} arrows, those of the critical paths and the strongest are drawn."
        )
    data = headed(([linked.labels[end] for end in arc] for arc in sorted(edges)), "from", "to")
    return [
        Figure("implicative_graph", caption, graph),
        ReportTable("implicative_graph", caption, data, on_page=False),
    ]


def _paths(linked: Associations, paths: pd.DataFrame) -> list[Block]:
    data = paths.assign(
        outcome=paths["outcome"].map(linked.labels),
        path=[_joined(path, linked, " → ") for path in paths["path"]],
    )
    top = data.groupby("outcome", sort=False).head(MOST_LISTED // 2)
    shown = headed(
        ((row.path, f"{row.intensity:.3f}", share(row.confidence)) for row in top.itertuples()),
        *("Path", "Intensity", "Weakest step holds for"),
    )
    caption = (
        "Critical paths: the strongest chains of rules that end in an outcome. Each step is a rule "
        "of its own; the chain is not a course that patients follow."
    )
    return [ReportTable("critical_paths", caption, data, shown, on_page=len(data) > 0)]


def _transitions(linked: Associations, outcomes: Sequence[str]) -> list[Block]:
    table = linked.strong.transition_variables(outcomes, tiers=linked.tiers)
    data = table.assign(finding=table["finding"].map(linked.labels))
    shown = data.head(MOST_LISTED // 2).set_axis(
        ["Finding", "Betweenness", "Arrows in", "Arrows out"], axis="columns"
    )
    caption = "Transition variables: the findings that most chains of rules pass through."
    return [ReportTable("transition_variables", caption, data, shown, on_page=len(data) > 0)]


def _tree(linked: Associations) -> list[Block]:
    merges = linked.implications.cohesive_tree()
    if merges.empty:
        return []
    leaves = [
        (len(a) == 1) + (len(b) == 1) for a, b in zip(merges["left"], merges["right"], strict=True)
    ]
    drawn = merges[pd.Series(leaves).cumsum() <= MOST_LEAVES]
    data = merges.assign(
        **{
            side: [_joined(members, linked, "; ") for members in merges[side]]
            for side in ("left", "right")
        }
    )
    caption = (
        "The cohesive tree. At each join, the upper findings tend to imply the lower; the number "
        f"is the group's cohesion, in blue from {STRONG}. The tree rests on all rules, significant "
        "or not, so a join may be chance."
    )
    if len(drawn) < len(merges):
        caption += f" The first {len(drawn)} of {len(merges)} joins are drawn."
    return [
        Figure("cohesive_tree", caption, cohesive_tree_chart(drawn, linked.labels)),
        ReportTable("cohesive_tree", caption, data, on_page=False),
    ]


def _joined(findings: Iterable[str], linked: Associations, between: str) -> str:
    return between.join(linked.labels[finding] for finding in findings)
