"""Structure learning beside pyAgrum and bnlearn, from a frame of categoricals."""

import os
from collections.abc import Iterator
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
from race import Race, Timed, best_of, in_r, once, timed
from race_networks import networks

from bayeside import structure

RESAMPLES = 200
# pyAgrum takes many minutes over a large network, or one whose nodes have many neighbours.
PEER_SECONDS = 15
# bnlearn takes minutes over them all. It is given as many as have this many columns between
# them, and its time is scaled.
PEER_COLUMNS = 800
BNLEARN = """
options(warn = -1)  # a rare state is absent from some resamples
rows <- read.csv("rows.csv", colClasses = "factor", check.names = FALSE, na.strings = "")
invisible(bnlearn::mmhc(rows[1:3]))
set.seed(0)
seconds <- sum(system.time(answer <- bnlearn::boot.strength(
  rows, R = resamples, m = round(0.9 * nrow(rows)), algorithm = "mmhc",
  algorithm.args = list(maximize.args = list(score = "bde", iss = 1))))[1:2])
names(answer)[1:2] <- c("parent", "child")
"""


def pyagrum(frame, search):
    """Times the search alone: pyAgrum's reading of the frame is left out."""
    import pyagrum as gum

    def learn():
        learner = gum.BNLearner(frame)
        learner.setNumberOfThreads(1)
        if search == "pc":
            learner.usePC()
            learner.useG2Test()
        else:
            learner.useGreedyHillClimbing()
            learner.useScoreBIC()
            learner.useNoPrior()
        found = once(learner.learnDAG)
        arcs = tuple(tuple(map(learner.nameFromId, arc)) for arc in found.answer.arcs())
        return Timed(structure.Structure(tuple(frame), arcs), found.seconds)

    return best_of(learn)


def stopped_if_slow(frame, search):
    """A search that is stopped has no answer, and the seconds that it had taken by then."""
    import pyagrum as gum

    reading = once(partial(gum.BNLearner, frame)).seconds
    before = sum(os.times()[2:4])  # of the workers that have ended
    with get_context("fork").Pool(1) as worker:
        (found := worker.apply_async(pyagrum, (frame, search))).wait(PEER_SECONDS)
        if found.ready():
            return found.get()
    return Timed(None, sum(os.times()[2:4]) - before - reading)


def bnlearn(frame):
    resamples = max(5, PEER_COLUMNS // frame.shape[1])
    script = f"resamples <- {resamples}{BNLEARN}"
    found = in_r("bnlearn", script, {"rows.csv": frame.to_csv(index=False)})
    return found.scaled(RESAMPLES / resamples)


def same_score(frame, ours, theirs):
    data = structure.Discrete.of(frame)
    rival = sum(structure.local_score(data, *family) for family in theirs.parents.items())
    return ours.score >= rival * 1.005, f"BIC {ours.score:,.0f} against {rival:,.0f}"


def as_close(truth, ours, theirs):
    near, far = ours.hamming_distance(truth), theirs.hamming_distance(truth)
    return near <= far, f"Hamming distance {near} against {far}"


def as_many_true_links(truth, *answers):
    true, figures = set(map(frozenset, truth)), []
    for answer in answers:
        stable = answer.loc[answer["strength"] > 0.5, ["parent", "child"]]
        links = set(map(frozenset, stable.to_numpy()))
        figures.append((len(links & true), len(links - true)))
    (right, wrong), (rival_right, rival_wrong) = figures
    return right - wrong >= rival_right - rival_wrong, (
        f"stable links: {right} true and {wrong} false, against {rival_right} and {rival_wrong}"
    )


def samples(data: Path) -> Iterator[tuple[str, pd.DataFrame, list]]:
    """20,000 rows of each network, and its arcs. ALARM's rows are bnlearn's."""
    folder = data / "networks"
    for name, model in networks(data):
        if name == "ALARM":
            frame = pd.read_csv(folder / "alarm_20k.csv.gz", dtype="category")
            yield name, frame, pd.read_csv(folder / "alarm_true_arcs.csv").to_numpy().tolist()
        else:
            yield name, model.sample(20_000), list(model.edges)


def as_seen(frame: pd.DataFrame) -> pd.DataFrame:
    """Only the states that occur, as words, and no constant column: the peers take no other."""
    columns = {}
    for name, column in frame.items():
        used = column.cat.remove_unused_categories()
        if (count := len(used.cat.categories)) > 1:
            columns[name] = used.cat.rename_categories([f"s{state}" for state in range(count)])
    return pd.DataFrame(columns)


def races(data: Path) -> Iterator[Race]:
    inputs = list(samples(data))
    for rows, target in ((20_000, 20), (124, 10)):
        for name, whole, _ in inputs:
            frame = as_seen(whole.head(rows))
            yield Race(
                f"Hill climbing, BIC, {rows:,} rows",
                name,
                "pyAgrum",
                target,
                partial(timed, partial(structure.hill_climb, frame)),
                partial(stopped_if_slow, frame, "hill_climb"),
                partial(same_score, frame),
            )
    for name, whole, truth in inputs:
        frame = as_seen(whole)
        yield Race(
            "PC-stable, 20,000 rows",
            name,
            "pyAgrum",
            50,
            partial(timed, partial(structure.pc, frame)),
            partial(stopped_if_slow, frame, "pc"),
            partial(as_close, truth),
        )
    for name, whole, truth in inputs:
        frame = as_seen(whole.head(1464))
        yield Race(
            f"{RESAMPLES} MMHC bootstraps, 1,464 rows",
            name,
            "bnlearn",
            50,
            partial(timed, partial(structure.bootstrap, frame, resamples=RESAMPLES)),
            partial(bnlearn, frame),
            partial(as_many_true_links, truth),
        )
