"""Exact posteriors and sampling, beside pyAgrum and bnlearn."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from race import Race, Timed, in_r, once, timed
from race_networks import networks

from bayeside import network

ROWS = 10_000
# pyAgrum answers row by row, so it is given these first rows, and its time is scaled.
PEER_ROWS = 500
MISSING = 0.3
# For each further so many nodes pyAgrum makes fewer sweeps, and its time is scaled.
PEER_NODES = 50
BNLEARN = """
fitted <- bnlearn::read.bif("network.bif")
# R's clock counts whole milliseconds, so a small network is timed over several calls.
calls <- ceiling(50 / length(fitted))
draw <- function() for (call in 1:calls) rows <<- bnlearn::rbn(fitted, 100000)
seconds <- min(replicate(5, sum(system.time(draw())[1:2]))) / calls
answer <- data.frame(share = unlist(lapply(rows[names(fitted)], function(x) table(x) / length(x))))
"""


def in_pyagrum(model):
    import pyagrum as gum

    gum.setNumberOfThreads(1)
    with TemporaryDirectory() as folder:
        (path := Path(folder, "network.bif")).write_text(network.dumps(model, "bif"), "utf-8")
        return gum.loadBN(str(path))


def pyagrum_exact(model, target, frame):
    import pyagrum as gum

    known = ((name, column.cat.codes.tolist()) for name, column in frame.head(PEER_ROWS).items())
    rows = [{} for _ in range(PEER_ROWS)]
    for name, codes in known:
        for findings, code in zip(rows, codes, strict=True):
            findings |= {name: code} if code >= 0 else {}
    engine = gum.VariableElimination(_peer := in_pyagrum(model))
    engine.addTarget(target)

    def answer(findings):
        engine.setEvidence(findings)
        return engine.posterior(target).tolist()

    return timed(lambda: [answer(findings) for findings in rows]).scaled(len(frame) / PEER_ROWS)


def pyagrum_gibbs(model, findings):
    import pyagrum as gum

    engine = gum.GibbsSampling(peer := in_pyagrum(model))
    engine.setEvidence({name: model[name].states.index(s) for name, s in findings.items()})
    engine.setNbrDrawnVar(peer.size() - len(findings))
    engine.setDrawnAtRandom(False)
    parts = 1 + peer.size() // PEER_NODES
    engine.setBurnIn(1000 // parts)
    engine.setMaxIter(11_000 // parts)
    engine.setEpsilon(1e-300)
    engine.setMinEpsilonRate(1e-300)
    engine.setMaxTime(1000)
    seconds = once(engine.makeInference).seconds * parts
    return Timed(np.hstack([engine.posterior(name).tolist() for name in model.names]), seconds)


def equal(ours, theirs):
    gap = np.abs(ours.to_numpy()[:PEER_ROWS] - theirs).max()
    return gap < 1e-6, f"largest difference {gap:.0e}"


def near(model, findings, *answers):
    exact = np.hstack([model.posterior(name, findings).iloc[0] for name in model.names])
    ours, theirs = (np.abs(answer - exact).max() for answer in answers)
    return ours < 0.01, f"largest error {ours:.4f} against {theirs:.4f}"


def shares(frame):
    return np.hstack(
        [column.value_counts(normalize=True, sort=False) for _, column in frame.items()]
    )


def posteriors(name, model):
    """Of the first, middle and last node, parents first."""
    complete = model.sample(ROWS)
    frame = complete.mask(np.random.default_rng(1).random(complete.shape) < MISSING)
    for place in (0, len(model.order) // 2, -1):
        target = model.order[place]
        findings = frame.drop(columns=target)
        yield Race(
            f"{ROWS:,} exact posteriors, {MISSING:.0%} missing",
            f"{name}, `{target}`",
            "pyAgrum",
            30,
            partial(timed, partial(model.posterior, target, findings)),
            partial(pyagrum_exact, model, target, findings),
            equal,
        )


def forward_samples(name, model):
    yield Race(
        "100,000 forward samples",
        name,
        "bnlearn",
        2,
        partial(timed, partial(model.sample, 100_000)),
        partial(in_r, "bnlearn", BNLEARN, {"network.bif": network.dumps(model, "bif")}),
        lambda ours, theirs: near(model, {}, shares(ours), theirs["share"]),
    )


def gibbs(name, model):
    """The findings are one patient's last five nodes, or the last third of a small network."""
    last = model.order[-min(5, len(model.order) // 3) :]
    findings = model.sample(1).iloc[0][list(last)].to_dict()
    yield Race(
        "Gibbs, 11,000 sweeps (ours in each of 4 chains)",
        name,
        "pyAgrum",
        20,
        partial(timed, partial(model.gibbs, findings)),
        partial(pyagrum_gibbs, model, findings),
        lambda ours, theirs: near(model, findings, ours.probabilities, theirs),
    )


def races(data: Path) -> Iterator[Race]:
    for work in (posteriors, forward_samples, gibbs):
        for name, model in networks(data):
            yield from work(name, model)
