"""The network with the support for each arc, and how much each input tells."""

from bayeside.evidence.cohort import tiered
from bayeside.evidence.cohort.analysis import Analysis
from bayeside.evidence.cohort.figures import bar_chart
from bayeside.evidence.cohort.report.wording import Subject, headed, share
from bayeside.report.content import Block, Figure, ReportTable, Section
from bayeside.report.model import network_section

REASONS = {"expert": "required by the study", "rule": "implication rule", "pc": "PC algorithm"}
MOST_BARS = 20
MOST_ARCS_LISTED = 15


def drawing_section(analysis: Analysis) -> Section:
    model, layered = analysis.model, analysis.enrolment.recipe.method == "tables"
    study = analysis.enrolment.study
    return network_section(
        model,
        tiered.tiers(model.network.names, model.targets, study) if layered else None,
        [arc for arc, found in _survival(analysis).items() if found < 0.5],
    )


def arcs_section(analysis: Analysis) -> Section | None:
    study, refits, survival = analysis.enrolment.study, analysis.refits, _survival(analysis)
    if not survival:
        return None
    data = headed(
        ((*arc, "; ".join(analysis.reasons.get(arc, ())), part) for arc, part in survival.items()),
        *("parent", "child", "reasons", "bootstrap_share"),
    )
    into_outcome = data["child"].isin(list(analysis.outcomes))
    data = data.loc[
        (into_outcome + data["bootstrap_share"].fillna(0) / 2)
        .sort_values(ascending=False, kind="stable")
        .index
    ]
    shown = headed(
        (
            (
                study.label(row.parent),
                study.label(row.child),
                ", ".join(
                    REASONS[why] for why in analysis.reasons.get((row.parent, row.child), ())
                ),
                share(row.bootstrap_share),
            )
            for row in data.head(MOST_ARCS_LISTED).itertuples()
        ),
        *("From", "To", "Proposed by", "Found in resamples"),
    )
    caption = "Why each arc of a table is there: something proposed it, and the BIC score kept it."
    if refits:
        caption += " A resample counts if it joins the pair in either direction."
    if len(data) > len(shown):
        caption += f" These are {len(shown)} of the {len(data)} in tables/arc_support.csv."
    table = ReportTable("arc_support", caption, data, shown if refits else shown.iloc[:, :-1])
    return Section("Why the network has its arrows", [table])


def _survival(analysis: Analysis) -> dict[tuple[str, str], float]:
    """Each arc into a table, with the share of resamples that found it: NaN if none were made."""
    network, refits = analysis.model.network, analysis.refits
    return {
        arc: refits.links.get(frozenset(arc), 0.0) if refits else float("nan")
        for arc in sorted(network.edges)
        if arc[1] in network.tables
    }


def information_blocks(subject: Subject) -> list[Block]:
    bits, name = subject.analysis.associations.information[subject.name], "mutual_information"
    top = bits.head(MOST_BARS)
    caption = (
        "What each candidate input tells about the outcome on its own, among the patients who "
        "have it. Chance alone gives a little, and more to an input with many levels or many gaps."
    )
    if len(top) < len(bits):
        caption += f" The first {len(top)} of {len(bits)} are drawn."
    labels = [subject.study.label(variable) for variable in top.index]
    chart = bar_chart(labels, top.tolist(), "Mutual information, bits")
    return [
        Figure(name + subject.suffix, caption, chart),
        ReportTable(name + subject.suffix, caption, bits.reset_index(), on_page=False),
    ]
