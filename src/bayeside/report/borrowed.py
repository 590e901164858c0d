"""The methods and checklist of a model that was built from evidence other than patients."""

from collections.abc import Sequence
from dataclasses import replace

from bayeside import __version__
from bayeside.core.messages import Message
from bayeside.model import RiskModel
from bayeside.report.checklist import checklist_section
from bayeside.report.content import Block, ReportTable, Section
from bayeside.report.model import model_sections
from bayeside.report.provenance import NEVER_CHECKED, built_from
from bayeside.validation.performance import Performance

DATA = Message("report.borrowed.data")


def unfitted_model_sections(model: RiskModel, outcome: str) -> list[Section]:
    """As `model_sections`, for odds ratios that were never adjusted for one another."""

    def recaptioned(block: Block) -> Block:
        if isinstance(block, ReportTable) and block.name == "odds_ratios":
            return replace(block, caption=Message("report.borrowed.odds_ratios"))
        return block

    sections = model_sections(model, outcome)
    return [replace(each, blocks=list(map(recaptioned, each.blocks))) for each in sections]


def methods_sections(
    model: RiskModel, checked: Sequence[Performance], method: Message, *more: Block
) -> list[Section]:
    """`method` says how the evidence became the model."""
    source, software = built_from(model), Message("report.methods.software", version=__version__)
    facts = {"5": source, "12a-c": method, "11": Message("report.borrowed.gaps")}
    measures = [Message("report.methods.measures")] * bool(checked)
    if not checked:
        facts |= dict.fromkeys(("12e", "13", "20", "21"), Message("report.tripod.not_applicable"))
        facts |= {"15": Message("report.tripod.output"), "23": NEVER_CHECKED}
    blocks = [source, method, *more, facts["11"], *measures, software]
    methods = Section(Message("report.methods"), blocks, appendix=True, role="methods")
    return [methods, checklist_section(model, checked, facts)]
