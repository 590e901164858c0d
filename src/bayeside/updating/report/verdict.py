"""What the first screen of an update's report says."""

import math
from collections.abc import Iterator, Sequence

from bayeside.core.messages import Message, series
from bayeside.model.history import Batch
from bayeside.report.verdict import SETTLED_EVENTS
from bayeside.updating.comparing import is_pooled
from bayeside.updating.contrasts import UpdateSummary
from bayeside.updating.converting import is_naive
from bayeside.updating.evaluation import as_known, drift
from bayeside.updating.report.factors import LARGEST_ESS, rounded_down
from bayeside.updating.step import Update


def findings(step: Update, summary: UpdateSummary) -> Iterator[Message]:
    found, label = step.performance[summary.outcome], step.after.study.labels(summary.outcome)
    yield Message("updating.verdict.learned", outcome=label, count=found.n, events=found.events)
    auc = found["auc"]
    code = "updating.verdict.no_auc" if math.isnan(auc.value) else "updating.verdict.auc"
    rates = {"predicted": found.mean_risk, "observed": found.observed.value}
    yield Message("updating.verdict.before", None, ranking=Message(code, auc=auc), **rates)
    if own := step.after.baselines(summary.outcome):
        yield Message("updating.sites.now", count=len(own.names), sites=series(own.names))
    if is_pooled(step.after):
        return
    if summary.overruled:
        yield Message("updating.verdict.overruled")
        return
    slope = summary.slope
    effects = Message("updating.verdict.slope", slope=slope) if slope > 0 else None
    size = "little" if summary.ess <= 2 else "much" if summary.ess > LARGEST_ESS else "about"
    ess, code = min(rounded_down(summary.ess), LARGEST_ESS), f"updating.verdict.ess.{size}"
    yield Message(code, ess=ess, patients=summary.patients, effects=effects)


def cautions(
    summary: UpdateSummary, batches: Sequence[Batch], prefix: Message | None
) -> Iterator[Message]:
    if signs := drift(batches[-1]):
        code = "updating.caution.drift" if len(batches) > 1 else "updating.caution.unsuited"
        yield Message(code, prefix=prefix, signs=signs)
    if (fewer := min(summary.events, summary.patients - summary.events)) < SETTLED_EVENTS:
        code = f"updating.caution.few.{'events' if fewer == summary.events else 'without'}"
        yield Message(code, prefix=prefix, count=fewer, enough=SETTLED_EVENTS)


def surprises(step: Update) -> Iterator[Message]:
    """What else about the model, or the batch, a user would not expect."""
    before, frame = step.before, step.candidates.frame
    if absent := [n for n in before.inputs if n not in frame or not frame[n].count()]:
        names, more = map(before.study.labels, absent[:12]), "…" * (len(absent) > 12)
        yield Message("updating.caution.unrecorded", names=names, more=more)
    for name, levels in ((name, step.prior.inputs[name].levels) for name in before.inputs):
        if new := levels[len(before.inputs[name].levels) :]:
            yield Message("updating.caution.new_level", name=before.study.labels(name), levels=new)
    for name in (target.name for target in before.targets):
        if name in before.network.tables and not is_naive(before, name):
            readable = as_known(before, frame)
            gap = abs(before.risks(readable, name) - step.prior.risks(readable, name)).mean()
            label = before.study.labels(name)
            yield Message("updating.caution.made_additive", outcome=label, points=100 * gap)
    yield from before.encoder.update_cautions
