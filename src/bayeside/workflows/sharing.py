"""The boundary between reading patients and everything that is built and written from them."""

from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from bayeside.core.messages import Message
from bayeside.model import Target
from bayeside.reading.privacy import ELLIPSIS, Census
from bayeside.reading.table import Table
from bayeside.study import Study

T = TypeVar("T")


def shareable(value: T, census: Census) -> T:
    """What a reading gave, with no rare text in any message, study or target, at any depth."""
    # Each entry holds its original too, so that no id is used again meanwhile.
    done: dict[int, tuple[object, object]] = {}

    def cleared(item: Any) -> Any:
        if id(item) not in done:
            done[id(item)] = item, _cleared(item)
        return done[id(item)][1]

    def _cleared(item: Any) -> Any:
        if isinstance(item, Message):
            return item if (said := census.message(item)) == item else said
        if isinstance(item, Study):
            return census.study(item)
        if isinstance(item, Target):
            event = item.event if census.may_keep(item.event, unseen=True) else ELLIPSIS
            new = replace(item, event=event, others=tuple(filter(census.may_keep, item.others)))
            return item if new == item else new
        if isinstance(item, dict):
            parts = {key: cleared(part) for key, part in item.items()}
            return item if all(parts[key] is item[key] for key in item) else parts
        if isinstance(item, list | tuple):
            items = [cleared(part) for part in item]
            if all(new is old for new, old in zip(items, item, strict=True)):
                return item
            return getattr(type(item), "_make", type(item))(items)
        if is_dataclass(item) and not isinstance(item, Table | type):
            own = {each.name: getattr(item, each.name) for each in fields(item)}
            return item if (changed := cleared(own)) is own else replace(item, **changed)
        return item

    return cast(T, cleared(value))
