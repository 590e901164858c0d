"""What a model was built from, how it was checked, and what its updates left. Never a patient."""

from dataclasses import dataclass, field
from typing import Literal

from bayeside.core.arrays import Floats, freeze
from bayeside.core.messages import Message
from bayeside.model.encoders import LandmarkEncoder
from bayeside.study import Column


@dataclass(frozen=True)
class Fingerprint:
    """Enough to know a batch of patients again, and far too little to rebuild it."""

    outcome: str
    columns: tuple[str, ...]
    n: int
    # Checksums: of each column's values by outcome, of the rows in any order, and of their order.
    tallies: int
    rows: int
    order: int


@dataclass(frozen=True)
class Batch:
    """How the model of the day fared on a batch, before it learned from it."""

    outcome: str
    n: int
    events: int
    # The events predicted, and the 95% range of those that could have followed.
    expected: float
    expected_low: float
    expected_high: float
    log_loss: float
    brier: float
    auc: float | None = None
    auc_low: float | None = None
    auc_high: float | None = None
    # Standard errors by which the events, and the outcome's link with the risks, missed.
    baseline_z: float = 0.0
    slope_z: float = 0.0


@dataclass(frozen=True)
class Statement:
    """What one source said of one contrast, such as a level against the first level."""

    source: str
    outcome: str
    factor: str
    contrast: str
    log_or: float
    standard_error: float


@dataclass(frozen=True, eq=False)
class SiteSums:
    """Each site's share of the intercept's row of a Gaussian likelihood. "" names no site."""

    names: tuple[str, ...]
    patients: tuple[int, ...]
    events: tuple[int, ...]
    # (site, coefficient), and (site,).
    information: Floats
    natural_parameter: Floats

    def __post_init__(self) -> None:
        freeze(self, "information", "natural_parameter")


@dataclass(frozen=True, eq=False)
class UpdateState:
    """All that the next update of one outcome needs.

    Vectors are over coefficients: first the sources' weights, then one for each weight that
    patients brought. `reparameterisation` turns coefficients into the node's weights. They differ
    since a late predictor takes its credit from those of a cohort model that it goes with.
    """

    # The sources' weights with their uncertainty, and their average patient's design row.
    mean: Floats
    covariance: Floats
    centre: Floats
    # The log-odds that the sources give a patient of whom nothing is known.
    overall: float
    # Per coefficient: its input ("" for the intercept), and how large such a weight tends to be.
    owners: tuple[str, ...]
    sizes: Floats
    reparameterisation: Floats
    # The log-likelihood of all patients so far is near natural·c - c·information·c / 2.
    information: Floats
    natural_parameter: Floats
    patients: int = 0
    events: int = 0
    # The inputs that some batch had.
    recorded: tuple[str, ...] = ()
    sites: SiteSums | None = None
    # Whether the likelihood holds the first cohort too, whose weights are then no prior.
    holds_source: bool = False

    def __post_init__(self) -> None:
        freeze(
            self,
            "mean",
            "covariance",
            "centre",
            "sizes",
            "reparameterisation",
            "information",
            "natural_parameter",
        )


@dataclass(frozen=True, eq=False)
class History:
    """Batches are in the order in which they came."""

    fingerprints: tuple[Fingerprint, ...] = ()
    batches: tuple[Batch, ...] = ()
    statements: tuple[Statement, ...] = ()
    # Those of the model's cautions that hold only until enough local patients have been added.
    provisional_cautions: tuple[Message, ...] = ()
    # By outcome. There are none until the first update.
    states: dict[str, UpdateState] = field(default_factory=dict)
    # Columns that a revision dropped. Earlier patients are still known again by them.
    retired: tuple[Column, ...] = ()
    # For repeated measurements, how those columns were worked out.
    retired_encoder: LandmarkEncoder | None = None


# "held-out" is on the other patients of a file that holds the model's own; "apparent", on those.
CheckKind = Literal["cross-validation", "external", "prospective", "held-out", "apparent"]
OUTSIDE = ("external", "held-out")
# The risks overall, or else in some part of the calibration curve.
Miscalibration = Literal["too_low", "too_high", "shape"]


@dataclass(frozen=True)
class Source:
    """One body of evidence that went into a model."""

    # A kind of evidence, or "update".
    kind: str
    # Experts, studies or patients, according to the kind.
    size: int
    events: int | None = None
    # The share of its crude log ratios that was kept, for the overlap between factors.
    discount: float = 1.0


@dataclass(frozen=True)
class Check:
    """How one outcome's risks fared on some patients."""

    outcome: str
    kind: CheckKind
    n: int
    events: int
    brier: float
    # None where the patients cannot give the figure, as when none had the event.
    auc: float | None = None
    auc_low: float | None = None
    auc_high: float | None = None
    calibration_slope: float | None = None
    calibration_intercept: float | None = None
    # Youden's cut-off, or the one that was asked for.
    cutoff: float | None = None
    # From a validation: its date in ISO 8601, the mean risk, the share with the event, any fault.
    day: str | None = None
    predicted_share: float | None = None
    observed_share: float | None = None
    miscalibration: Miscalibration | None = None
