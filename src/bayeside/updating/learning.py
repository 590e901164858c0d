"""One update: from a model and a typed batch of patients to the next model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bayeside.core.logistic import expit
from bayeside.fitting.additive import balanced
from bayeside.fitting.fingerprints import without_lone_values
from bayeside.model import RiskModel, Source
from bayeside.model.encoders import code
from bayeside.model.history import UpdateState
from bayeside.model.outcome import Outcome
from bayeside.network import Node, TableNode
from bayeside.network.tables import Tables
from bayeside.updating import converting, extension
from bayeside.updating.contrasts import statements_of
from bayeside.updating.frequencies import counted
from bayeside.updating.likelihood import absorbed, linearised, node_from
from bayeside.updating.mixture_prior import NO_SOURCES, MixturePrior, chances_for

# How many patients the network's own overall risk is worth, beside those of its sources.
NETWORK_WORTH = 100


@dataclass(frozen=True, eq=False)
class Intake:
    """A typed batch, with its outcomes and what is new in it."""

    frame: pd.DataFrame
    outcomes: Mapping[str, Outcome]
    # By outcome, the columns that enter as predictors.
    predictors: Mapping[str, Sequence[str]] = field(default_factory=dict)


def as_prior(model: RiskModel) -> RiskModel:
    """The model in the form that patients can move, with a state for each outcome."""
    history = model.history
    if history.states:
        return model
    model = converting.as_additive(model)
    names = [target.name for target in model.targets]
    extension.check_size(max(len(model.network.additive[name].weights) for name in names))
    states = {name: converting.first_state(model, name) for name in names}
    statements = history.statements or statements_of(model)
    history = replace(history, states=states, statements=statements)
    return replace(model, history=history)


def learn(model: RiskModel, intake: Intake, *, trusting: bool = True) -> RiskModel:
    """What follows a model made by `as_prior`. Unless `trusting`, the sources count for nothing."""
    shared = without_lone_values(intake.frame)
    if model.encoder.extensible:
        model = _with_nodes(model, _tables_after(model, shared))
    model = extension.with_predictors(model, shared, intake.predictors)
    history, states = model.history, dict(model.history.states)
    chances = chances_for(model.sources) if trusting else NO_SOURCES
    for name, y in intake.outcomes.items():
        known = y.known
        frame = shared if known.all() else without_lone_values(shared[known])
        # With gaps, the design depends on the weights: so once more, from the better ones.
        for _ in range(2):
            design, offset = linearised(model, frame, name)
            states[name] = absorbed(history.states[name], chances, design, offset, y[known].y)
            found = MixturePrior(states[name], chances).settled()
            model = _with_nodes(model, [node_from(model, name, states[name], found)])
            if not offset.any():
                break
        recorded = {*states[name].recorded, *frame.columns} & {*model.target(name).evidence}
        states[name] = replace(states[name], recorded=tuple(sorted(recorded)))
    if model.encoder.extensible:
        model = _with_nodes(model, _balanced(model, {n: states[n] for n in intake.outcomes}))
    first = next(iter(intake.outcomes.values()))
    source = Source("update", len(intake.frame), first.counts[0])
    history = replace(history, states=states)
    return replace(model, sources=(*model.sources, source), history=history, pooled=None)


def _with_nodes(model: RiskModel, nodes: Sequence[Node]) -> RiskModel:
    return replace(model, network=model.network.replacing(nodes))


def _tables(model: RiskModel) -> Tables:
    return Tables(list(model.network.tables.values()))


def _tables_after(model: RiskModel, frame: pd.DataFrame) -> list[TableNode]:
    tables = _tables(model)
    codes = np.full((len(tables.nodes), len(frame)), -1, np.int16)
    for name, column in model.inputs.items():
        if name in frame:
            codes[tables.numbers[name]] = code(frame[name], column)[0]
    return counted(tables, codes)


def _balanced(model: RiskModel, states: Mapping[str, UpdateState]) -> Sequence[TableNode]:
    """Tables under which the overall risk tends to the local one, as patients accrue."""
    earlier = sum(source.size for source in model.sources if source.kind == "cohort")
    aims = []
    for name, state in states.items():
        overall = float(expit(converting.overall_log_odds(model.plan(name))))
        # The tables have already moved with these patients, so only part of the gap is closed.
        share = (state.patients / (state.patients + earlier + NETWORK_WORTH)) ** 2
        gap = state.events / state.patients - overall
        if not earlier and gap:
            # Frequencies that were judged or borrowed yield whatever chance does not explain.
            share = max(share, 1 - overall * (1 - overall) / state.patients / gap**2)
        aims.append((model.network.additive[name], overall + share * gap))
    return balanced(_tables(model), aims).nodes
