"""Fifteen meta-analyses of 148 invented records, against JAGS."""

from functools import partial

import numpy as np
import pandas as pd
from race import Race, in_r, timed

from bayeside import Study
from bayeside.workflows.literature import meta_analyse

STUDIES_PER_FACTOR = (30, 16, 15, 14, 11, 10, 9, 8, 7, 6, 5, 5, 4, 4, 4)
# Of JAGS's quantiles from 10,000 draws, as a share of the interval's width.
SAMPLING_ERROR = 0.08
JAGS = """
rows <- read.csv("rows.csv")
text <- "model {
  for (i in 1:n) {
    own[i] ~ dnorm(beta[owner[i]], precision[owner[i]])
    seen[i] ~ dnorm(own[i], weight[i])
  }
  for (j in 1:m) {
    beta[j] ~ dnorm(0, 1.0E-6)
    precision[j] ~ dgamma(0.01, 0.01)
    z[j] ~ dnorm(beta[j], precision[j])
  }
}"
owner <- match(rows$factor, unique(rows$factor))
given <- list(n = nrow(rows), m = max(owner), owner = owner, seen = rows$log_or,
              weight = rows$se^-2)
start <- list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = 1)
seconds <- Inf
for (run in 1:3) seconds <- min(seconds, sum(system.time({
  model <- rjags::jags.model(textConnection(text), given, start, n.adapt = 0, quiet = TRUE)
  update(model, 10000, progress.bar = "none")
  drawn <- rjags::jags.samples(model, c("beta", "precision", "z"), 10000, progress.bar = "none")
})[1:2]))
answer <- t(apply(drawn$beta, 1, quantile, c(0.025, 0.5, 0.975)))
"""


def invented_records():
    generator = np.random.default_rng(0)
    tables = []
    for number, studies in enumerate(STUDIES_PER_FACTOR):
        se = generator.uniform(0.05, 0.4, studies)
        log_or = generator.normal(generator.uniform(0, 0.9), np.hypot(se, 0.2))
        named = {"study": [f"S{study}" for study in range(studies)], "factor": f"F{number}"}
        tables.append(pd.DataFrame(named | {"log_or": log_or, "se": se}))
    return pd.concat(tables, ignore_index=True)


def same_quantiles(ours, theirs):
    exact = ours[["log_or_low", "log_or", "log_or_high"]].to_numpy()
    gap = (np.abs(exact - theirs.to_numpy()).max(axis=1) / (exact[:, 2] - exact[:, 0])).max()
    return gap < SAMPLING_ERROR, f"quantiles within {gap:.1%} of the interval's width"


def races(data):
    records, study = invented_records(), Study(literature={"heterogeneity": "gamma"})
    yield Race(
        f"{len(STUDIES_PER_FACTOR)} meta-analyses",
        f"{len(records)} invented records",
        "JAGS, 10,000 + 10,000 draws",
        10,
        partial(timed, partial(meta_analyse, records, study=study)),
        partial(in_r, "rjags", JAGS, {"rows.csv": records.to_csv(index=False)}),
        same_quantiles,
    )
