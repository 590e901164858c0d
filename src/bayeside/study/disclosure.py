"""The record of whose cells a job has read, from which it is judged what the job may write."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from bayeside.core.arrays import Integers
from bayeside.study.column import Column
from bayeside.study.study import Study

_current: "ContextVar[Disclosure | None]" = ContextVar("disclosure", default=None)


@dataclass(frozen=True, eq=False)
class Disclosure:
    # Each table of patients, with each row's patient where that is known yet.
    tables: dict[Any, Integers | None] = field(default_factory=dict)
    # What a saved model holds is public already, however few of the new patients have it.
    studies: list[Study] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    # Rare text that is no whole cell of any table, such as one option among several ticks.
    withheld: set[str] = field(default_factory=set)


@contextmanager
def recording() -> Iterator[Disclosure]:
    token = _current.set(record := Disclosure())
    try:
        yield record
    finally:
        _current.reset(token)


def current() -> Disclosure:
    """Outside `recording`, a record that nobody keeps."""
    return _current.get() or Disclosure()


def inherit(study: Study, columns: Iterable[Column]) -> None:
    """Say that patients are about to be read for the model that has these."""
    current().studies.append(study)
    current().columns.extend(columns)
