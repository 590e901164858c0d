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
    max_inputs: int | None = Field(default=None, ge=1)
    # The most lines of the short score.
    items: int = Field(default=6, ge=1, le=15)
    # Predictors that are missing in more than this share of patients are set aside.
    max_missing: float | None = Field(default=None, ge=0, lt=1)
    # Of rows that are copies beyond chance, keep only the first.
    drop_copies: bool = False
    # Imaginary patients in each cell of the tables method's tables.
    smoothing: float = Field(default=1.0, gt=0, allow_inf_nan=False)

    # The column that names each row's site; or the one site of the whole file.
    site: Cell | None = None
    at: Cell | None = None
    # The rows whose `split` column holds `holdout`, or a date from then on, only check the model.
    split: Cell | None = None
    holdout: Cell | None = None
    # For cases and controls: the share who have the event where the model will be used.
    prevalence: float | None = Field(default=None, gt=0, lt=1)

    # Cox regression is tried only on outcomes with follow-up.
    comparators: tuple[ComparatorKind, ...] = get_args(ComparatorKind)
    eliminate_features: bool = False
    scores: Cells = ()
    # Unless these three are given, they follow from the cohort's columns and size.
    subgroups: Cells | None = None
    repeats: int | None = Field(default=None, ge=1, le=100)
    bootstraps: int | None = Field(default=None, ge=0, le=10_000)

    intensity: Literal["poisson", "binomial", "gaussian", "hypergeometric", "symmetric"] = "poisson"
    correct_rules: bool = True
