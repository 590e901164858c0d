"""Patients' outcomes as one value: status, time, weight and group."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.messages import Message, Place
from bayeside.model.encoders import code
from bayeside.study import BINARY, Column

# The column of a frame that says how many patients each row stands for, where that is not one.
WEIGHT = "(weight)"
_FOLLOW_UP = ("status", "time", "horizon")


class Status(IntEnum):
    UNKNOWN = -1
    # The event did not happen, and no longer can: as after a discharge, which competes with it.
    NO_EVENT = 0
    EVENT = 1
    # No longer followed, and still at risk.
    CENSORED = 2


@dataclass(frozen=True, eq=False)
class Outcome:
    """An entry per row. These are patients' data: never write them out.

    With a `horizon`, rows hold the whole follow-up, NO_EVENT being a competing event, and it is
    the risk by then that is judged: see `at_horizon`.
    """

    status: Integers
    # When the row ceased to be at risk, or to be followed. 0 where outcomes have no time.
    time: Floats
    # How many patients the row stands for.
    weight: Floats
    # Rows of one group, such as a patient's visits, are never parted by resampling.
    group: Integers
    horizon: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        for array in (self.status, self.time, self.weight, self.group):
            array.flags.writeable = False

    @classmethod
    def of(
        cls,
        values: ArrayLike | pd.Series,
        *,
        time: ArrayLike = 0.0,
        weight: ArrayLike = 1.0,
        group: ArrayLike | None = None,
        **more: Any,
    ) -> Self:
        """From a typed yes/no column, or from the numbers of statuses with NaN for unknown."""
        if isinstance(values, pd.Series) and values.dtype == "category":
            values = code(values, Column(str(values.name), BINARY))[0]
        status = np.fmax(np.asarray(values, float), Status.UNKNOWN.value).astype(np.int8)
        times, weights = (np.full(len(status), each, float) for each in (time, weight))
        groups = np.arange(len(status)) if group is None else np.array(group)
        return cls(status, times, weights, groups, **more)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, name: str) -> Self:
        """From the columns of `follow_up_columns`, or else from the yes/no column itself."""
        status, time, horizon = (f"({part}) {name}" for part in _FOLLOW_UP)
        if status not in frame:
            return cls.of(frame[name], weight=frame[WEIGHT] if WEIGHT in frame.columns else 1.0)
        return cls.of(frame[status], time=frame[time], horizon=float(frame[horizon].max()))

    def follow_up_columns(self, name: str) -> dict[str, ArrayLike]:
        """What a frame must carry for follow-up to be resampled with its rows."""
        if self.horizon is None:
            return {}
        values: tuple[ArrayLike, ...] = self.status, self.time, self.horizon
        return {f"({part}) {name}": each for part, each in zip(_FOLLOW_UP, values, strict=True)}

    def __len__(self) -> int:
        return len(self.status)

    def __getitem__(self, rows: Flags | Integers | slice) -> Self:
        arrays = {name: getattr(self, name)[rows] for name in ("status", "time", "weight", "group")}
        return replace(self, **arrays)

    @cached_property
    def event(self) -> Flags:
        return np.asarray(self.status == Status.EVENT.value)

    @cached_property
    def censored(self) -> Flags:
        return np.asarray(self.status == Status.CENSORED.value)

    @cached_property
    def known(self) -> Flags:
        """Whether the row is settled one way or the other."""
        return np.asarray(self.event | (self.status == Status.NO_EVENT.value))

    @cached_property
    def observed(self) -> Flags:
        """Whether the row says anything of the risk: it is `known`, or was followed for a time."""
        return (
            self.known if self.horizon is None else np.asarray(self.status != Status.UNKNOWN.value)
        )

    @property
    def at_horizon(self) -> "Outcome":
        """With no horizon, and the statuses as they then stood. Only those lost before it are
        censored, so its `known` rows are no fair sample without censoring weights.
        """
        return self if self._cut_short is None else self._cut_short

    @cached_property
    def _cut_short(self) -> "Outcome | None":
        # Never itself: that cycle would keep each fold's arrays until garbage is next collected.
        return None if self.horizon is None else self._by(self.horizon, self.observed, 0.0)

    def at(self, horizon: float | None) -> Self:
        """The same follow-up, to be judged at another horizon."""
        return replace(self, horizon=horizon)

    @cached_property
    def y(self) -> Floats:
        """1 for the event and 0 for none. Only for rows that are all `known`."""
        if self.horizon is not None or not self.known.all():
            raise ValueError("An unknown, censored or timed outcome is neither 0 nor 1.")
        return self.event.astype(np.float64)

    @property
    def counts(self) -> tuple[int, int]:
        """How many rows had the event by the horizon, and how many are known not to have."""
        seen = self.at_horizon
        return int(seen.event.sum()), int((seen.status == Status.NO_EVENT.value).sum())

    def weighted(self, weight: ArrayLike) -> Self:
        return replace(self, weight=np.full(len(self), weight, float))

    def only(self, rows: Flags) -> Self:
        """With every other row unknown."""
        return replace(self, status=np.where(rows, self.status, Status.UNKNOWN.value))

    def as_last_seen(self) -> Self:
        """With the censored counted as having no event. It serves screening, never a risk."""
        return replace(self, status=np.where(self.censored, Status.NO_EVENT, self.status))

    def at_risk(self, time: Floats | float) -> Flags:
        return np.asarray((self.status != Status.UNKNOWN) & (self.time > time))

    def within(self, horizon: float | None, since: Floats | float = 0.0) -> "Outcome":
        """The status at `horizon` after `since`, of those then at risk. None is no horizon."""
        return self._by(np.inf if horizon is None else horizon, self.at_risk(since), since)

    def _by(self, reach: float, rows: Flags, since: Floats | float) -> "Outcome":
        left = np.round(self.time - since, 6)
        status = np.select(
            [~rows, self.censored & (left < reach), self.event & (left <= reach)],
            [Status.UNKNOWN, Status.CENSORED, Status.EVENT],
            Status.NO_EVENT,
        )
        return Outcome(status, np.minimum(left, reach), self.weight, self.group)


class Written(NamedTuple):
    """How a file wrote an outcome, as it was read."""

    column: str
    place: Place
    event: tuple[str, ...]
    others: tuple[str, ...]
    # False while some value has yet to be placed.
    settled: bool = True


class Labelled(NamedTuple):
    """Patients as a model sees them, with each scored outcome by its name in the model."""

    prepared: pd.DataFrame
    outcomes: Mapping[str, Outcome]
    notes: list[Message]
    # By outcome, but for those that are derived.
    written: Mapping[str, Written] = {}
    # Why the file's other patients are not here, and how many for each reason.
    omitted: tuple[tuple[Message, int], ...] = ()

    @property
    def read(self) -> int:
        """How many patients the file held."""
        return len(self.prepared) + sum(count for _, count in self.omitted)

    def keeping(self, rows: Flags, why_not: Message) -> "Labelled":
        outcomes = {name: outcome[rows] for name, outcome in self.outcomes.items()}
        omitted = (*self.omitted, (why_not, int((~rows).sum())))
        return self._replace(prepared=self.prepared[rows], outcomes=outcomes, omitted=omitted)

    def with_outcome(self, why_not: Message | None = None) -> "Labelled":
        """Without the patients of whom no outcome is known."""
        rows = np.any([outcome.observed for outcome in self.outcomes.values()], axis=0)
        return self.keeping(rows, why_not or Message("report.flow.no_outcome"))
