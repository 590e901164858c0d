"""The model as users hold it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from markupsafe import Markup

from bayeside import reading
from bayeside.core.files import StrPath, write_files
from bayeside.core.messages import Language, worded
from bayeside.model import RiskModel
from bayeside.model.coefficients import coefficients
from bayeside.model.explaining import Explanation, explain
from bayeside.model.format import storage
from bayeside.model.format.storage import ModelSource, open_model
from bayeside.model.pooled import Pooled
from bayeside.model.roster import Roster, rosters_beside, with_private_file
from bayeside.network import Network
from bayeside.reading.arguments import Columns, Events
from bayeside.reading.timing import Horizons, Timing, Values
from bayeside.report.provenance import provenance
from bayeside.study import Column, Study
from bayeside.workflows.patients import reader_for
from bayeside.workflows.predict import risks_of
from bayeside.workflows.sites import located

if TYPE_CHECKING:
    from bayeside.evidence.timeline.simulation import Simulation


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A risk model. It never changes: `update` returns a new one. It can be pickled, but only
    `model.json` is sure to open in later releases.
    """

    _model: RiskModel
    # The contents of its private file.
    _rosters: tuple[Roster, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle travels, so it holds nothing of the private file."""
        return Model, (self._model,)

    def __deepcopy__(self, memo: object = None) -> "Model":
        return self

    __copy__ = __deepcopy__

    def __risk_model__(self) -> RiskModel:
        return self._model

    def __repr__(self) -> str:
        outcomes = ", ".join(target.name for target in self._model.targets)
        return f"Model({outcomes}, from {len(self.inputs)} inputs)"

    @property
    def inputs(self) -> dict[str, Column]:
        """The variables that are evidence for some outcome."""
        return dict(self._model.inputs)

    @property
    def network(self) -> Network:
        """Its Bayesian network."""
        return self._model.network

    @property
    def pooled(self) -> Pooled | None:
        """The points and intercepts of a score from published studies."""
        return self._model.pooled

    @property
    def sites(self) -> tuple[str, ...]:
        """The sites that have a baseline of their own."""
        return self._model.sites.names if self._model.sites else ()

    def prepare(
        self, source: reading.Source, patients: reading.Source | None = None
    ) -> pd.DataFrame:
        """Raw values, from a file or a frame, as a typed frame of the model's variables."""
        return reader_for(self._model, patients).prepare(source)

    def predict(
        self,
        source: reading.Source,
        patients: reading.Source | None = None,
        *,
        at: str | None = None,
    ) -> pd.DataFrame:
        """Each row's `risk` with its 95% credible interval, `low` to `high`.

        Further outcomes add `risk_<name>` and so on. A model from published studies adds
        `predictive_low` and `predictive_high`, the wider interval for a new setting.
        A timeline model gives a row per patient, indexed by id, as of their last record;
        `patients` may hold their static variables. The last column, `flag`, says what was odd
        about a row. One that has no risk is NaN, with a `WithheldRiskWarning`.
        `at` names one site for every row.
        """
        return risks_of(located(self._model, at), source, patients)

    def explain(
        self,
        source: reading.Source,
        outcome: str | None = None,
        *,
        patients: reading.Source | None = None,
    ) -> Explanation:
        """Each finding's contribution, what is missing, and what to measure next."""
        return explain(self._model, self.prepare(source, patients), outcome)

    def coefficients(self) -> pd.DataFrame:
        """The whole model: for each `outcome`, its intercept and then every `variable`.

        A category has a row per `level`. A measurement has a row per `value`; its term is straight
        between them, and flat beyond. A `coefficient` is in log-odds, against the `reference` row,
        and `low` to `high` is the 95% interval of its `odds_ratio`. A model of tables gives each
        level's `probability`, `given` its parents' states.
        """
        return coefficients(self._model)

    def update(
        self,
        source: reading.Source,
        outcome: Columns | None = None,
        *,
        event: Events = None,
        time: str | None = None,
        start: str | None = None,
        horizon: Horizons = None,
        competing: Values = None,
        at: str | None = None,
        site: str | None = None,
        prevalence: float | None = None,
        patients: reading.Source | None = None,
        new_predictors: bool | None = None,
        max_inputs: int | None = None,
        study: StrPath | Study | None = None,
        accept: bool = False,
    ) -> "Model":
        """The model that `bayeside.update` gives, with no report."""
        from bayeside.workflows.batches import Request, updated

        request = Request(
            self._model,
            self._rosters,
            source,
            outcome,
            event,
            patients,
            new_predictors,
            max_inputs,
            at,
            site,
            prevalence,
            Timing(time, start, horizon, competing),
        )
        return Model(*updated(request, study, accept))

    def export(
        self,
        to: str,
        out: StrPath,
        *,
        language: Language = "en",
        outcome: str | None = None,
        at: str | None = None,
        items: int | None = None,
        units: Mapping[str, str] | Sequence[str] = (),
    ) -> Path:
        """As `bayeside.export`."""
        from bayeside.workflows.export import export

        return export(
            self, to, out, language=language, outcome=outcome, at=at, items=items, units=units
        )

    def simulate(
        self,
        n: int = 10_000,
        *,
        baseline: Sequence[Mapping[str, Any]] = (),
        observe: Sequence[Mapping[str, Any]] = (),
        intervene: Sequence[Mapping[str, Any]] = (),
        seed: int = 0,
    ) -> "Simulation":
        """Invented stays from a timeline model. Conditions are written as in the study file."""
        from bayeside.evidence.timeline.simulation import simulate_model

        conditions = {"baseline": baseline, "observe": observe, "intervene": intervene}
        return simulate_model(self._model, conditions, n, seed)

    def save(self, path: StrPath) -> Path:
        """Write the model file and, if it has learned from patients, its private file beside it."""
        write_files(Path(path).parent, self._files(Path(path).name))
        return Path(path)

    def _files(self, name: str) -> dict[str, str]:
        return with_private_file(name, storage.dumps(self._model), self._rosters)

    def describe(self, language: Language = "en") -> list[str]:
        """What it was built from, how it was checked, and what to beware of."""
        return [worded(message, language) for message in provenance(self._model)]

    def _repr_html_(self) -> str:
        study = self._model.study
        inputs = pd.DataFrame(
            [
                (name, study.label(name), study.variable(name).unit or "", c.states)
                for name, c in self.inputs.items()
            ],
            columns=["input", "label", "unit", "states"],
        )
        lines = Markup("<br>").join([repr(self), *self.describe()])
        return f"<p>{lines}</p>{inputs.to_html(index=False, max_rows=40)}"


def load(path: ModelSource) -> Model:
    """Open a `model.json`, or the one in a folder of results."""
    if isinstance(path, Model):
        return path
    return Model(open_model(path), rosters_beside(path) if isinstance(path, str | PathLike) else ())
