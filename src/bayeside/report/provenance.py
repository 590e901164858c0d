"""What must be said beside any risk: where the model came from, and how it was checked."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from bayeside.core.messages import Message
from bayeside.model import RiskModel
from bayeside.study import Study

NEVER_CHECKED = Message("report.never_checked")

# What to call an outcome, given its name.
Naming = Callable[[str], object]


def provenance(model: RiskModel) -> list[Message]:
    names, labels = [target.name for target in model.targets], model.study.labels
    record = [*checks(model, names, labels), *unchecked(model, names, labels)]
    return [built_from(model), *record, *model.cautions]


def titled(study: Study, code: str, outcome: str) -> Message:
    """The study's title, or else one that names the outcome."""
    if study.title:
        return Message("core.text", text=study.title)
    return Message(code, outcome=study.labels(outcome))


def built_from(model: RiskModel) -> Message:
    """A kind of evidence that counts no events says what it counts, as `<kind>.source`."""
    sizes: Counter[str] = Counter()
    for source in model.sources:
        code = f"{source.kind}.source" if source.events is None else "report.source.patients"
        sizes[code] += source.size
    return Message("report.built_from", sources=(Message(c, count=n) for c, n in sizes.items()))


def checks(model: RiskModel, outcomes: Sequence[str], label: Naming) -> Iterator[Message]:
    """The latest check of each kind, for each outcome."""
    for name in outcomes:
        own = [check for check in model.checks if check.outcome == name]
        kinds = [check.kind for check in own]
        for at, check in enumerate(own):
            if check.kind in kinds[at + 1 :]:
                continue
            code = f"report.check.{check.kind}"
            parts = [Message(code, outcome=label(name), n=check.n, events=check.events)]
            figures = {"auc": check.auc, "low": check.auc_low, "high": check.auc_high}
            if None not in figures.values():
                parts.append(Message("report.check.auc", None, **figures))
            # An update checks the model before it learns, so what came earlier is history too.
            earlier = Message("report.check.earlier") if "prospective" in kinds[at:] else None
            yield Message("report.check", earlier=earlier, parts=parts)


def unchecked(model: RiskModel, outcomes: Sequence[str], label: Naming) -> list[Message]:
    names = [name for name in outcomes if all(check.outcome != name for check in model.checks)]
    if len(names) == len(outcomes):
        return [NEVER_CHECKED]
    return [Message("report.never_checked.outcome", outcome=label(name)) for name in names]
