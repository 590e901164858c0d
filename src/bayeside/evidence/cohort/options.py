"""The study file's `[cohort]` table."""

from typing import Literal, get_args

from pydantic import Field

from bayeside.study.declarations import Cell, Cells
from bayeside.study.study import EvidenceOptions

Method = Literal["additive", "tables"]
ComparatorKind = Literal["logistic", "forest", "svm", "cox"]


class CohortOptions(EvidenceOptions):
    """Choices for `bayeside cohort`."""

    method: Method = "additive"
    """A curve per input, or a three-tier network of tables."""
    max_inputs: int | None = Field(default=None, ge=1)
    """Keep only this many inputs, the most useful ones."""
    items: int = Field(default=6, ge=1, le=15)
    """The most lines of the short score."""
    max_missing: float | None = Field(default=None, ge=0, lt=1)
    """Set aside columns that are missing in more than this share of patients."""
    drop_copies: bool = False
    """Of rows that are copies beyond chance, keep only the first."""
    smoothing: float = Field(default=1.0, gt=0, allow_inf_nan=False)
    """Imaginary patients added to each count, by the method of tables."""

    site: Cell | None = None
    """The column that names each patient's site."""
    at: Cell | None = None
    """The one site of the whole file."""
    split: Cell | None = None
    """The column that parts the patients to build on from those to validate on."""
    holdout: Cell | None = None
    """The value of `split` that is held out, or the date from which patients are."""
    prevalence: float | None = Field(default=None, gt=0, lt=1)
    """For cases and controls: the share who have the event where the model will be used."""

    comparators: tuple[ComparatorKind, ...] = get_args(ComparatorKind)
    """Other methods to compare with. Cox regression needs follow-up."""
    eliminate_features: bool = False
    """Gives the comparators recursive feature elimination."""
    scores: Cells = ()
    """Columns of existing scores to compare with."""
    subgroups: Cells | None = None
    """Columns to report performance by; a measurement is cut at its thresholds, or else its median.
    By default age, sex, ethnicity, site and wave.
    """
    repeats: int | None = Field(default=None, ge=1, le=100)
    """Repeats of 10-fold cross-validation. By default up to 10, by the cohort's size."""
    bootstraps: int | None = Field(default=None, ge=0, le=10_000)
    """Bootstrap resamples; 0 for none. By default up to 1,000, by the cohort's size."""

    intensity: Literal["poisson", "binomial", "gaussian", "hypergeometric", "symmetric"] = "poisson"
    """The model of chance behind the reported implication rules."""
    correct_rules: bool = True
    """`false` reports every rule of intensity 0.95 or more, uncorrected for their number."""
