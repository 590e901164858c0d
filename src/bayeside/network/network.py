"""A Bayesian network, and the questions that can be put to it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeside.core.arrays import category_type
from bayeside.network.evidence import Findings, as_frame, encode, encode_patient
from bayeside.network.gibbs import ChainSettings, GibbsResult, Sampler, sampled_posteriors
from bayeside.network.inference import exact_posteriors, refuse_impossible
from bayeside.network.nodes import Dag
from bayeside.network.sampling import draw


@dataclass(frozen=True, eq=False, repr=False)
class Network(Dag):
    """An unchangeable set of nodes that form no cycle."""

    def posterior(self, target: str, frame: Findings, seed: int = 0) -> pd.DataFrame:
        """The probability of each state of `target`, a row per row of `frame`.

        Cells hold state names. A blank cell, or an absent column, is unknown. One patient may
        be given as a dictionary. The answer is exact unless that would take too much memory. Then
        it is sampled from `seed`, and its `attrs["method"]` is "gibbs" instead of "exact".
        """
        frame = as_frame(frame)
        evidence = encode(self, frame)
        chances = exact_posteriors(self, target, evidence, len(frame))
        refuse_impossible(frame.index[chances.sum(axis=1) == 0])
        remarks: dict[str, object] = {"method": "exact"}
        if (rows := np.flatnonzero(np.isnan(chances[:, 0]))).size:
            findings = {name: codes[rows] for name, codes in evidence.items()}
            results = sampled_posteriors(self, target, findings, frame.index[rows], seed)
            chances[rows] = [result.probabilities for result in results]
            remarks = {
                "method": "gibbs",
                "standard_error": max(max(result.standard_errors) for result in results),
                "r_hat": max(result.r_hat for result in results),
            }
        chances /= chances.sum(axis=1, keepdims=True)
        answer = pd.DataFrame(chances, frame.index, list(self[target].states), copy=False)
        answer.attrs.update(remarks)
        return answer

    def gibbs(
        self,
        evidence: Findings | None = None,
        targets: Iterable[str] | str | None = None,
        *,
        draws: int = 10_000,
        burn_in: int = 1_000,
        chains: int = 4,
        seed: int = 0,
    ) -> GibbsResult:
        """The posteriors of `targets` (every node by default) for one patient, by Gibbs sampling.

        `draws` and `burn_in` count sweeps in each chain. Chains that disagree raise `LimitError`.
        """
        settings = ChainSettings(draws, burn_in, chains)
        names = [targets] if isinstance(targets, str) else targets
        names = list(dict.fromkeys(self.names if names is None else names))
        seen = encode_patient(self, {} if evidence is None else evidence)
        return Sampler(self, names, seen, seed).run(settings)

    def sample(self, n: int, seed: int = 0) -> pd.DataFrame:
        """`n` simulated patients: a categorical column of states per node."""
        columns = {}
        for name, codes in draw(self, n, np.random.default_rng(seed)).items():
            dtype = category_type(self[name].states)
            columns[name] = pd.Categorical.from_codes(codes, dtype=dtype, validate=False)
        return pd.DataFrame(columns, copy=False)
