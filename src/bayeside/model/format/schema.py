"""The model file's schema, apart from the classes that it is read into.

A record's attributes are named as in its class. When one is renamed there, it keeps its key in
the file as an `alias`. Any key or value that is not described here is refused.
"""

from dataclasses import fields
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PlainSerializer,
    PlainValidator,
    Tag,
    WithJsonSchema,
)

from bayeside.core.arrays import Floats, frozen
from bayeside.core.messages import Message
from bayeside.model import dynamics, encoders, equation, history, horizons, sites
from bayeside.model.model import RiskModel, Target
from bayeside.model.pooled import Pooled
from bayeside.network import AdditiveNode, Gaussian, Network, TableNode, Term
from bayeside.network.risk_table import RiskTable
from bayeside.study import YES, Column, Study
from bayeside.study.durations import TimeUnit
from bayeside.study.kinds import evidence_modules


def _finite(values: Any) -> Floats:
    array = np.asarray(values)
    if array.dtype.kind not in "fi" or not array.ndim or not np.isfinite(array).all():
        raise ValueError("not an array of numbers")
    return frozen(array)


def _source_kind(kind: str) -> str:
    if kind not in ("update", *evidence_modules("options")):
        raise ValueError("not a kind of evidence")
    return kind


def _read_parameter(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_read_parameter, value))
    return _read_message(value) if isinstance(value, dict) and "code" in value else value


def _read_message(stored: Any) -> Message:
    if isinstance(stored, Message):
        return stored
    try:
        parameters = {name: _read_parameter(value) for name, value in stored["parameters"].items()}
        message = Message(stored["code"], **parameters)
        if message.text() and len(stored) == 2:
            return message
    except (LookupError, TypeError, AttributeError):
        pass
    raise ValueError("not a message that this release can word")


def _stored(value: Any) -> Any:
    if isinstance(value, Message):
        parameters = {name: _stored(each) for name, each in value.parameters.items()}
        return {"code": value.code, "parameters": parameters}
    return list(map(_stored, value)) if isinstance(value, tuple) else value


Names = tuple[str, ...]
Numbers = tuple[float, ...]
Array = Annotated[
    Any,
    PlainValidator(_finite),
    PlainSerializer(np.ndarray.tolist),
    WithJsonSchema({"type": "array"}),
]
Caution = Annotated[
    Any,
    PlainValidator(_read_message),
    PlainSerializer(_stored),
    WithJsonSchema({"type": "object", "required": ["code", "parameters"]}),
]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)
    builds: ClassVar[Any]

    def built(self) -> Any:
        """The class's instance. What the file leaves out takes the class's default."""
        given = {name: _built(value) for name, value in self if value is not None}
        return type(self).builds(
            **{f.name: given[f.name] for f in fields(self.builds) if f.name in given}
        )


def _built(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_built, value))
    if isinstance(value, dict):
        return {key: _built(each) for key, each in value.items()}
    return value.built() if isinstance(value, Record) else value


class ColumnRecord(Record):
    builds = Column
    name: str
    levels: Names = ()
    usual: tuple[float, float] | None = None
    median: float | None = None
    cuts: Numbers = ()
    whole: bool = False


class TableRecord(Record):
    builds = TableNode
    name: str
    states: Names
    parents: Names
    counts: Array
    fixed: bool = False
    kind: Literal["table"] = "table"


class TermRecord(Record):
    builds = Term
    parent: str
    basis: Array
    knots: Array | None = None
    spread: Array | None = None
    reach: tuple[float, float] | None = None
    straight: bool = False


class RiskTableRecord(Record):
    builds = RiskTable
    origin: float
    step: float
    risks: Array


class GaussianRecord(Record):
    builds = Gaussian
    mean: Array
    covariance: Array
    share: float = 1.0


class AdditiveRecord(Record):
    builds = AdditiveNode
    name: str
    states: tuple[str, str]
    terms: tuple[TermRecord, ...]
    weights: Array
    posterior: tuple[GaussianRecord, ...]
    new_setting_variance: Array | None = None
    network_error: Array | None = None
    table: RiskTableRecord | None = None
    unknown_uncertainty: bool = False
    kind: Literal["additive"] = "additive"


def _node_kind(node: Any) -> Any:
    if isinstance(node, dict):
        return node.get("kind")
    return "table" if isinstance(node, TableNode | TableRecord) else "additive"


NodeRecord = Annotated[TableRecord, Tag("table")] | Annotated[AdditiveRecord, Tag("additive")]


class NetworkRecord(Record):
    builds = Network
    nodes: tuple[Annotated[NodeRecord, Discriminator(_node_kind)], ...]


class HorizonRecord(Record):
    builds = horizons.Horizon
    outcome: str
    typed: str
    time: float = Field(gt=0)
    spoken: float
    unit: TimeUnit | None = None
    spoken_unit: TimeUnit | None = None
    column: str = ""


class BaselineRecord(Record):
    builds = horizons.Baseline
    times: Numbers
    shifts: Numbers
    events: Numbers


class TargetRecord(Record):
    builds = Target
    name: str
    evidence: Names
    event: str = YES
    others: Names = ()
    cutoff: float | None = None
    required: Names = ()
    horizon: HorizonRecord | None = None
    baseline: BaselineRecord | None = None


class SourceRecord(Record):
    builds = history.Source
    kind: Annotated[str, AfterValidator(_source_kind)]
    size: int
    events: int | None = None
    discount: float = Field(default=1.0, gt=0, le=1)


class CheckRecord(Record):
    builds = history.Check
    outcome: str
    kind: history.CheckKind
    n: int
    events: int
    brier: float
    auc: float | None = None
    auc_low: float | None = None
    auc_high: float | None = None
    calibration_slope: float | None = None
    calibration_intercept: float | None = None
    cutoff: float | None = None
    day: str | None = Field(default=None, pattern=r"^\d{4}-\d{2}-\d{2}$")
    predicted_share: float | None = Field(default=None, ge=0, le=1)
    observed_share: float | None = Field(default=None, ge=0, le=1)
    miscalibration: history.Miscalibration | None = None


class PooledRecord(Record):
    builds = Pooled
    points: dict[str, Numbers]
    slope: float
    intercepts: Numbers
    fixed_effect: AdditiveRecord
    setting: str | None = None
    assumed_frequencies: dict[str, float] = Field(default_factory=dict)
    borrowed_frequencies: dict[str, float] = Field(default_factory=dict)
    uncorrected: Names = ()
    missed: Names = ()


class EquationTermRecord(Record):
    builds = equation.EquationTerm
    coefficient: float
    se: float | None = None
    level: str | None = None
    start: float | None = None
    stop: float | None = None
    centre: float = 0.0
    scale: float = Field(default=1.0, gt=0)
    power: float | None = None


class PredictorRecord(Record):
    builds = equation.Predictor
    name: str
    terms: tuple[EquationTermRecord, ...]
    levels: Names = ()
    low: float | None = None
    high: float | None = None
    mean: float | None = None
    sd: float | None = None
    shares: Numbers = ()


class ScoreBandRecord(Record):
    builds = equation.ScoreBand
    risk: float = Field(ge=0, le=1)
    low: float | None = None
    high: float | None = None


class EquationRecord(Record):
    builds = equation.Equation
    predictors: tuple[PredictorRecord, ...]
    intercept: float = 0.0
    intercept_se: float | None = None
    risks: tuple[ScoreBandRecord, ...] = ()


class HeadingsRecord(Record):
    builds = encoders.Headings
    id: str
    time: str
    start: str | None = None
    end: str | None = None


class ClockRecord(Record):
    builds = encoders.Clock
    width: float
    unit: Literal["days", "hours", ""] = ""
    dated: bool = False
    horizon: float | None = None
    landmark: float = 0.0


class SummaryRecord(Record):
    builds = encoders.Summary
    name: str
    variable: str
    how: Literal[
        "last", "first", "lowest", "highest", "mean", "recent", "change", "unmeasured", "elapsed"
    ]


class BandedRecord(Record):
    builds = dynamics.Banded
    name: str
    states: Names
    static: bool
    shares: Numbers
    means: Numbers = ()
    cuts: Numbers = ()
    worse: Literal["high", "low"] | None = None


class DynamicsRecord(Record):
    builds = dynamics.Dynamics
    variables: tuple[BandedRecord, ...]
    event: str
    first: NetworkRecord
    transition: NetworkRecord
    periods: tuple[int, ...]
    slices: int


class LandmarkRecord(Record):
    builds = encoders.LandmarkEncoder
    headings: HeadingsRecord
    clock: ClockRecord
    static: tuple[ColumnRecord, ...]
    dynamic: tuple[ColumnRecord, ...]
    summaries: tuple[SummaryRecord, ...]
    slices: int
    ingredients: tuple[ColumnRecord, ...] = ()
    events: Names = ()
    dynamics: DynamicsRecord | None = None


def _unless_rows(encoder: Any) -> Any:
    return None if isinstance(encoder, encoders.RowEncoder) else encoder


class FingerprintRecord(Record):
    builds = history.Fingerprint
    outcome: str
    columns: Names
    n: int
    tallies: int
    rows: int
    order: int


class BatchRecord(Record):
    builds = history.Batch
    outcome: str
    n: int
    events: int
    expected: float
    expected_low: float
    expected_high: float
    log_loss: float
    brier: float
    auc: float | None = None
    auc_low: float | None = None
    auc_high: float | None = None
    baseline_z: float = 0.0
    slope_z: float = 0.0


class StatementRecord(Record):
    builds = history.Statement
    source: str
    outcome: str
    factor: str
    contrast: str
    log_or: float
    standard_error: float


class SiteSumsRecord(Record):
    builds = history.SiteSums
    names: Names
    patients: tuple[int, ...]
    events: tuple[int, ...]
    information: Array
    natural_parameter: Array


class BaselinesRecord(Record):
    builds = sites.Baselines
    names: Names
    patients: tuple[int, ...]
    events: tuple[int, ...]
    shifts: Array
    variances: Array
    loadings: Array
    tau: float
    new_site_variance: float


class SitesRecord(Record):
    builds = sites.Sites
    column: str | None = None
    baselines: dict[str, BaselinesRecord] = Field(default_factory=dict)


class UpdateStateRecord(Record):
    builds = history.UpdateState
    mean: Array
    covariance: Array
    centre: Array
    overall: float
    owners: Names
    sizes: Array
    reparameterisation: Array
    information: Array
    natural_parameter: Array
    patients: int = 0
    events: int = 0
    recorded: Names = ()
    sites: SiteSumsRecord | None = None
    holds_source: bool = False


class HistoryRecord(Record):
    builds = history.History
    fingerprints: tuple[FingerprintRecord, ...] = ()
    batches: tuple[BatchRecord, ...] = ()
    statements: tuple[StatementRecord, ...] = ()
    provisional_cautions: tuple[Caution, ...] = ()
    states: dict[str, UpdateStateRecord] = Field(default_factory=dict)
    retired: tuple[ColumnRecord, ...] = ()
    retired_encoder: LandmarkRecord | None = None


class ModelRecord(Record):
    builds = RiskModel
    study: Study
    columns: tuple[ColumnRecord, ...]
    network: NetworkRecord
    targets: tuple[TargetRecord, ...]
    sources: tuple[SourceRecord, ...]
    checks: tuple[CheckRecord, ...] = ()
    cautions: tuple[Caution, ...] = ()
    pooled: PooledRecord | None = None
    equation: EquationRecord | None = None
    encoder: Annotated[LandmarkRecord | None, BeforeValidator(_unless_rows)] = Field(
        None, alias="timeline"
    )
    history: HistoryRecord
    sites: SitesRecord | None = None
