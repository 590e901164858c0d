"""What must be said beside any risk: where the model came from, and how it was checked."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from bayeside.core.messages import Message
from bayeside.model import RiskModel
from bayeside.model.history import OUTSIDE, Check
from bayeside.report.formatting import risk_figure, share_figure
from bayeside.study import Study

NEVER_CHECKED = Message("report.never_checked")
# A card has room for no more.
MOST_OUTSIDE_LISTED = 2

# What to call an outcome, given its name.
Naming = Callable[[str], object]


def provenance(model: RiskModel) -> list[Message]:
    names, labels = [target.name for target in model.targets], model.study.labels
    return [*record(model, names, labels), *warnings(model, names, labels), *model.cautions]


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


def record(model: RiskModel, outcomes: Sequence[str], label: Naming) -> list[Message]:
    """What it was built from and how it was checked, after its most recent outside checks."""
    first = leading(model, outcomes, label)
    return [
        *first,
        built_from(model),
        *(c for c in checks(model, outcomes, label) if c not in first),
    ]


def leading(model: RiskModel, outcomes: Sequence[str], label: Naming) -> list[Message]:
    latest = filter(None, (outside_check(model, name) for name in outcomes))
    return [_worded(model, check, label) for check in latest]


def checks(model: RiskModel, outcomes: Sequence[str], label: Naming) -> list[Message]:
    return [_worded(model, check, label) for check in _listed(model, outcomes)]


def outside_check(model: RiskModel, outcome: str) -> Check | None:
    """The most recent check of the present weights on patients that they did not come from."""
    return next(iter(_outside(model, outcome)), None)


def warnings(model: RiskModel, outcomes: Sequence[str], label: Naming) -> list[Message]:
    """Each outcome whose latest outside check found it miscalibrated, or that has had no check."""
    names = [name for name in outcomes if all(check.outcome != name for check in model.checks)]
    if len(names) == len(outcomes):
        return [NEVER_CHECKED]
    latest = filter(None, (outside_check(model, name) for name in outcomes))
    return [
        *(_miscalibrated(check, label) for check in latest if check.miscalibration),
        *(Message("report.never_checked.outcome", outcome=label(name)) for name in names),
    ]


def _present(model: RiskModel, outcome: str) -> list[Check]:
    """An update checks the model before it learns, so that check and earlier ones are history."""
    own = [check for check in model.checks if check.outcome == outcome]
    last = max((at for at, check in enumerate(own) if check.kind == "prospective"), default=-1)
    return own[last + 1 :]


def _outside(model: RiskModel, outcome: str) -> list[Check]:
    """The most recent first: by date, and then by the order in which they were recorded."""
    found = (check for check in _present(model, outcome) if check.kind in OUTSIDE)
    return sorted(found, key=lambda check: check.day or "")[::-1]


def _listed(model: RiskModel, outcomes: Sequence[str]) -> Iterator[Check]:
    """For each outcome: its last few outside checks, then the latest of each other kind."""
    for name in outcomes:
        outside = _outside(model, name)
        others = (c for c in model.checks if c.outcome == name and c not in outside)
        yield from outside[:MOST_OUTSIDE_LISTED]
        yield from {check.kind: check for check in others}.values()


def _worded(model: RiskModel, check: Check, label: Naming) -> Message:
    counts = {"outcome": label(check.outcome), "n": check.n, "events": check.events}
    parts = [Message(f"report.check.{check.kind}", None, **counts)]
    figures = {"auc": check.auc, "low": check.auc_low, "high": check.auc_high}
    if None not in figures.values():
        parts.append(Message("report.check.auc", None, **figures))
    if check.day:
        parts.append(Message("report.check.day", day=check.day))
    earlier = None if check in _present(model, check.outcome) else Message("report.check.earlier")
    return Message("report.check", earlier=earlier, parts=parts)


def _miscalibrated(check: Check, label: Naming) -> Message:
    outcome = label(check.outcome)
    if (
        check.miscalibration == "shape"
        or check.predicted_share is None
        or check.observed_share is None
    ):
        return Message("report.check.found.shape", outcome=outcome)
    predicted, observed = risk_figure(check.predicted_share), share_figure(check.observed_share)
    code = f"report.check.found.{check.miscalibration}"
    return Message(code, outcome=outcome, predicted=predicted, observed=observed)
