"""Implication rules: the strongest, their graph, the paths to each outcome, and their tree."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import pandas as pd

from bayeside.core.messages import Message, worded
from bayeside.evidence.cohort.analysis import Analysis
from bayeside.evidence.cohort.associations import Associations
from bayeside.evidence.cohort.figures import STRONG, cohesive_tree_chart
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.report.content import Block, Figure, ReportTable, Section
from bayeside.report.formatting import headed, number, p_value, sentences, share_figure
from bayeside.report.graph import Arc, Graph

MOST_LISTED = 12
MOST_FINDINGS_DRAWN, MOST_ARCS_DRAWN = 28, 36
MOST_LEAVES = 30


def rules_section(analysis: Analysis) -> Section:
    linked, outcomes = analysis.associations, list(analysis.outcomes)
    rules, options = linked.implications.significant, CohortOptions.of(analysis.enrolment.study)
    counts = {"possible": len(linked.implications.rules), "kept": len(rules)}
    opening = sentences(
        Message("cohort.rules.opening"),
        Message(
            f"cohort.rules.test.{'fisher' if options.correct_rules else 'intensity'}",
            None,
            **counts,
        ),
        Message("cohort.rules.no_room", count=len(linked.left_out)) if linked.left_out else None,
    )
    title = Message("cohort.rules")
    blocks: list[Block] = [
        opening,
        ReportTable("rules", title, _saved(rules, linked), on_page=False),
    ]
    if len(rules):
        ends = [f for f, name in linked.implications.variables.items() if name in outcomes]
        paths = linked.strong.critical_paths(outcomes, tiers=linked.tiers)
        onward = rules["consequent"].isin(ends)
        others = ~onward & ~rules["antecedent"].isin(ends)
        blocks += [
            *_listed("outcome_rules", rules[onward], linked),
            *_listed("finding_rules", rules[others], linked),
            *_graph(linked, outcomes, ends, paths),
            *_paths(linked, paths),
            *_transitions(linked, outcomes),
            *_tree(linked),
        ]
    return Section(title, blocks, appendix=True)


def _saved(rules: pd.DataFrame, linked: Associations) -> pd.DataFrame:
    named = _in_english(linked)
    return rules.assign(**{end: rules[end].map(named) for end in ("antecedent", "consequent")})


def _in_english(linked: Associations) -> dict[str, str]:
    return {finding: worded(label) for finding, label in linked.labels.items()}


def _listed(name: str, rules: pd.DataFrame, linked: Associations) -> list[Block]:
    if rules.empty:
        return [Message(f"cohort.rules.none.{name}")]
    shown = headed(
        (
            (
                _chain([row.antecedent, row.consequent], linked),
                Message(
                    "cohort.rules.holds", n=row.n_ab, of=row.n_a, share=share_figure(row.confidence)
                ),
                *(share_figure(row.n_b / row.n), number(row.intensity, ".3f")),
                *(number(row.loevinger, ".2f"), p_value(row.p_adjusted)),
            )
            for row in rules.head(MOST_LISTED).itertuples()
        ),
        *("cohort.heading.rule", "cohort.heading.b_given_a", "cohort.heading.b_overall"),
        *("cohort.heading.intensity", "cohort.heading.loevinger", "report.heading.adjusted_p"),
    )
    caption = sentences(Message(f"cohort.rules.strongest.{name}"), Message("cohort.rules.indices"))
    return [ReportTable(name, caption, _saved(rules, linked), shown)]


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
    some = Message("cohort.rules.graph_cut", total=len(edges)) if len(drawn) < len(edges) else None
    caption, named = sentences(Message("cohort.rules.graph"), some), _in_english(linked)
    data = pd.DataFrame(
        [[named[end] for end in arc] for arc in sorted(edges)], columns=["from", "to"]
    )
    return [
        Figure("implicative_graph", caption, graph),
        ReportTable("implicative_graph", caption, data, on_page=False),
    ]


def _paths(linked: Associations, paths: pd.DataFrame) -> list[Block]:
    data = paths.assign(
        outcome=paths["outcome"].map(_in_english(linked)),
        path=[worded(_chain(path, linked)) for path in paths["path"]],
    )
    shown = headed(
        (
            (_chain(row.path, linked), number(row.intensity, ".3f"), share_figure(row.confidence))
            for row in paths.groupby("outcome", sort=False).head(MOST_LISTED // 2).itertuples()
        ),
        *("cohort.heading.path", "cohort.heading.intensity", "cohort.heading.weakest"),
    )
    caption = Message("cohort.rules.paths")
    return [ReportTable("critical_paths", caption, data, shown, on_page=len(data) > 0)]


def _transitions(linked: Associations, outcomes: Sequence[str]) -> list[Block]:
    table = linked.strong.transition_variables(outcomes, tiers=linked.tiers)
    data = table.assign(finding=table["finding"].map(_in_english(linked)))
    top = table.head(MOST_LISTED // 2).itertuples(index=False)
    shown = headed(
        ((linked.labels[finding], *figures) for finding, *figures in top),
        *("report.heading.finding", "cohort.heading.betweenness", "cohort.heading.arrows_in"),
        "cohort.heading.arrows_out",
    )
    caption = Message("cohort.rules.transitions")
    return [ReportTable("transition_variables", caption, data, shown, on_page=len(data) > 0)]


def _tree(linked: Associations) -> list[Block]:
    merges = linked.implications.cohesive_tree()
    if merges.empty:
        return []
    leaves = [
        (len(a) == 1) + (len(b) == 1) for a, b in zip(merges["left"], merges["right"], strict=True)
    ]
    drawn = merges[pd.Series(leaves).cumsum() <= MOST_LEAVES]
    named = _in_english(linked)
    data = merges.assign(
        **{
            side: ["; ".join(map(named.__getitem__, members)) for members in merges[side]]
            for side in ("left", "right")
        }
    )
    some = Message("cohort.rules.tree_cut", n=len(drawn), total=len(merges))
    caption = sentences(
        Message("cohort.rules.tree", strong=STRONG), some if len(drawn) < len(merges) else None
    )
    return [
        Figure("cohesive_tree", caption, cohesive_tree_chart(drawn, linked.labels)),
        ReportTable("cohesive_tree", caption, data, on_page=False),
    ]


def _chain(findings: Iterable[str], linked: Associations) -> Message:
    return Message("cohort.rules.chain", findings=[linked.labels[each] for each in findings])
