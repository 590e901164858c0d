"""The reporting checklist, after TRIPOD+AI. Its topics are paraphrased.

Collins, Moons, Dhiman and others (2024), BMJ 385:e078378.
"""

from collections.abc import Mapping, Sequence

import pandas as pd

from bayeside import __version__
from bayeside.core.messages import Message, Words, series, worded
from bayeside.model import RiskModel
from bayeside.report.content import ReportTable, Section
from bayeside.report.formatting import headed, risk_figure, sentences
from bayeside.validation.performance import Performance

ITEMS = (
    *("1", "2", "3a", "3b", "3c", "4", "5", "6", "7", "8a", "8b-c", "9a", "9b-c", "10", "11"),
    *("12a-c", "12d", "12e", "12f-g", "13", "14", "15", "16", "17", "18a-e", "18f", "19", "20"),
    *("21", "22", "23", "24", "25", "26", "27a", "27b-c"),
)
FOR_AUTHORS = Message("report.for_authors")
GAPS = Message("report.methods.gaps")


def checklist_section(
    model: RiskModel, checked: Sequence[Performance], facts: Mapping[str, Words | None]
) -> Section:
    """`facts` are what this kind of study knows, by item. The rest is common, or the authors'."""
    known = _common_facts(model, checked) | {item: fact for item, fact in facts.items() if fact}
    rows = [
        (item.replace("-", "–"), Message(f"report.tripod.topic.{item}"), known.get(item))
        for item in ITEMS
    ]
    data = pd.DataFrame([map(worded, row) for row in rows], columns=["Item", "Topic", "This study"])
    shown = headed(
        ((item, topic, fact or FOR_AUTHORS) for item, topic, fact in rows),
        *("report.heading.item", "report.heading.topic", "report.heading.this_study"),
    )
    table = ReportTable("tripod_ai", Message("report.tripod.caption"), data, shown)
    return Section(Message("report.tripod.title"), [table], appendix=True, role="checklist")


def by_outcome(model: RiskModel, said: Mapping[str, Words]) -> Message:
    """Each outcome's sentence, after its name if there are several."""
    if len(said) == 1:
        return sentences(*said.values())
    labels = model.study.labels
    return sentences(
        *(Message("report.finding", label=labels(n), value=v) for n, v in said.items())
    )


def gaps_method(model: RiskModel) -> Message:
    if required := model.target().required:
        inputs = series(map(model.study.labels, required), 12)
        return Message("report.methods.required", inputs=inputs)
    return GAPS


def findings_by_item(model: RiskModel, checked: Sequence[Performance]) -> dict[str, Message]:
    """How many patients there were, and how the model fared on them."""
    numbers, figures = {}, {}
    for found in checked:
        name, slope = found.outcome, found["calibration_slope"]
        numbers[name] = Message("report.tripod.numbers", events=found.events, n=found.n)
        figures[name] = Message("report.tripod.figures", auc=found["auc"], slope=slope)
    return {"21": by_outcome(model, numbers), "23": by_outcome(model, figures)}


def _common_facts(model: RiskModel, checked: Sequence[Performance]) -> dict[str, Words | None]:
    cutoffs = {
        found.outcome: Message("report.tripod.cutoff", cutoff=risk_figure(found.cutoff))
        for found in checked
    }
    bare = any(node.unknown_uncertainty for node in model.network.additive.values())
    output = Message("report.tripod.output.bare" if bare else "report.tripod.output")
    in_use = "report.tripod.in_use.required" if model.target().required else "report.tripod.in_use"
    return {
        "1": model.study.title,
        "3b": model.study.population,
        "11": gaps_method(model),
        "12e": Message("report.methods.measures"),
        "13": Message("report.tripod.no_balancing"),
        "15": sentences(output, by_outcome(model, cutoffs)),
        "18f": Message("report.methods.software", version=__version__),
        **findings_by_item(model, checked),
        "22": Message("report.tripod.specified"),
        "24": Message("report.tripod.not_applicable"),
        "27a": Message(in_use),
    }
