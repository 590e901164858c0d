"""What must be said beside any risk from a published score."""

from collections.abc import Collection, Iterable, Iterator

from bayeside.core.messages import Message
from bayeside.evidence.literature.options import LiteratureOptions
from bayeside.evidence.literature.overlaps import likely_levels
from bayeside.evidence.literature.reading.effects import Effects
from bayeside.model.pooled import Pooled
from bayeside.study import BINARY, Column, Study


def lasting_cautions(effects: Effects, study: Study) -> Iterator[Message]:
    """What stays true however many patients are added."""
    if LiteratureOptions.of(study).scale == "paper":
        yield Message("literature.caution.paper")
    for names in likely_levels(effects):
        yield Message("literature.caution.levels", factors=map(study.labels, names))


def provisional_cautions(
    pooled: Pooled, study: Study, columns: Iterable[Column], known: Collection[str] = ()
) -> Iterator[Message]:
    """What holds until local patients speak instead. Frequencies of `known` come from elsewhere."""
    shares = pooled.assumed_frequencies | pooled.borrowed_frequencies
    states = {column.name: column.levels for column in columns}

    def with_share(name: str) -> Message:
        factor, share = study.labels(name), shares[name]
        if states[name] == BINARY:
            return Message("literature.factor_share", factor=factor, share=share)
        levels = (study.level_labels(name, state) for state in states[name][1:])
        return Message("literature.levels_share", factor=factor, levels=levels, share=share)

    if assumed := [name for name in pooled.assumed_frequencies if name not in known]:
        yield Message("literature.caution.assumed", factors=map(with_share, assumed))
    if borrowed := [name for name in pooled.borrowed_frequencies if name not in known]:
        yield Message("literature.caution.counted", factors=map(with_share, borrowed))
        yield Message("literature.caution.borrowed")
    if pooled.uncorrected:
        yield Message("literature.caution.summed")
    if pooled.missed:
        yield Message("literature.caution.missed", factors=map(study.labels, pooled.missed))
