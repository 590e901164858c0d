"""Exports of ODK Central and KoBoToolbox, and of the form that Bayeside writes for them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Place, listing
from bayeside.reading.grid import Grid, passed_over
from bayeside.reading.headers import Heading
from bayeside.reading.words import name_key
from bayeside.study import Study

# Central writes these after the form's fields, so a field of the same name is the user's.
_CENTRAL = frozenset(
    {"KEY", "SubmitterID", "SubmitterName", "AttachmentsPresent", "AttachmentsExpected", "Status"}
    | {"ReviewState", "DeviceID", "Edits", "FormVersion", "DeletedAt", "isValidated"}
)
_SIGNS_OF_CENTRAL = ("KEY", "SubmitterID", "SubmitterName", "ReviewState", "SubmissionDate")
_SUBMITTERS = ("SubmitterID", "SubmitterName", "_submitted_by")
_KOBO = re.compile(
    r"_(id|uuid|validation_status|notes|status|submitted_by|tags|index|_?version__?(_?\d+)?"
    r"|xform_id|duration|parent_index|parent_table_name|submission__\w+|submission_meta/\w+)"
    r"|_.+_(latitude|longitude|altitude|precision)|formhub/uuid"
)
# What XLSForm has the device record, and the parts of a place.
_METADATA = re.compile(
    r"(meta[-/].+)|instance(ID|Name)|rootUuid|deviceid|subscriberid|simserial|phonenumber|username"
    r"|audit(_URL)?|.+-(Latitude|Longitude|Altitude|Accuracy)"
)
_REJECTED = ("rejected", "Not Approved", "validation_status_not_approved")
# The fields that `bedside/xlsform.py` adds. Each takes "_x" until no variable has its name.
_WORKINGS = re.compile(
    r"calc_(count|effect|known|level|log_odds|part|percent|row|share_unknown|state|value)(_.+)?"
)
_SHOWN = ("about", "risk", "risk_percent", "risk_shown", "risk_refused", "risk_doubted")


def is_reserved(name: str) -> bool:
    """Whether a form's field of this name would clash with a column that a server adds."""
    added = {*_CENTRAL, "SubmissionDate", "_submission_time", "start", "end", "today"}
    named = name.lower() in map(str.lower, added)
    return named or bool(_KOBO.fullmatch(name) or _METADATA.fullmatch(name))


def submissions(grid: Grid, study: Study, keys: Sequence[str], every_row: bool) -> Grid:
    """The answers of the submissions that were not rejected. Any other table stays as it is.

    The date of submission stays too, since it may time a record, and no date is an input.
    """
    texts = grid.texts
    if server := _server_columns(texts):
        grid = grid if every_row else _without_rejected(grid, server)
        # Bayeside's form has no groups, so its hyphens are part of a name.
        if not list(_workings(texts)):
            grid = replace(
                grid, header=_ungrouped(texts, server, "-" if _is_central(texts) else "/")
            )
        server += _split_lists(grid)
    reasons = dict.fromkeys([*server, *_workings(grid.texts)], "reading.server_columns")
    return passed_over(grid, reasons, study, keys)


def added_columns(texts: Sequence[str]) -> set[str]:
    """The headings that a server, or Bayeside's form, put beside the answers."""
    return {texts[i] for i in (*_server_columns(texts), *_workings(texts))}


def _respelt(texts: Sequence[str]) -> Sequence[str]:
    """With Central's own spellings, where a program such as Stata has changed them all."""
    own = {name_key(name): name for name in (*_CENTRAL, *_SIGNS_OF_CENTRAL)}
    respelt = [own.get(name_key(text), text) for text in texts]
    return respelt if set(_SUBMITTERS) & (set(respelt) - set(texts)) else texts


def _is_central(texts: Sequence[str]) -> bool:
    """Two signs are enough, here and for KoBo, since people delete some of a server's columns."""
    return len(set(_SIGNS_OF_CENTRAL) & set(_respelt(texts))) >= 2


def _server_columns(texts: Sequence[str]) -> list[int]:
    if _is_central(texts := _respelt(texts)):
        first = next(name for name in _SIGNS_OF_CENTRAL if name in texts)
        start = len(texts) - 1 - texts[::-1].index(first)
        server = [
            i
            for i, text in enumerate(texts)
            if text in _CENTRAL and (i >= start or text in (*_SUBMITTERS, "ReviewState"))
        ]
    else:
        server = [i for i, text in enumerate(texts) if _KOBO.fullmatch(text)]
        if len(server) + ("_submission_time" in texts) < 2:
            return [i for i, text in enumerate(texts) if text in _SUBMITTERS]
    return server + [i for i, text in enumerate(texts) if _METADATA.fullmatch(text)]


def _without_rejected(grid: Grid, server: Sequence[int]) -> Grid:
    rejected, texts = np.zeros(len(grid.rows), bool), _respelt(grid.texts)
    for i in server:
        cells, text = grid.columns[i], texts[i]
        if text in ("ReviewState", "_validation_status"):
            rejected |= cells.spread(np.isin(cells.texts, _REJECTED), False)
        elif text == "DeletedAt":
            rejected |= cells.codes >= 0
    if not rejected.any():
        return grid
    place, rows = Place(grid.name), listing(grid.rows[rejected].tolist(), 5)
    if rejected.all():
        raise DataError(Message("reading.all_rejected", place))
    note = Message("reading.rejected_submissions", place, count=rejected.sum(), rows=rows)
    return grid.take(~rejected).noting(note)


def _ungrouped(texts: Sequence[str], server: Sequence[int], mark: str) -> list[Heading]:
    """Each field under its own name, with its group as its band.

    KoBo may head columns with their labels, in which a slash can be a unit's, as in "Pulse/min".
    """
    fields = set(texts)
    labelled = mark == "/" and any(" " in text for text in texts)
    members = Counter(text.partition(mark)[0] for text in texts if mark in text)
    header = []
    for i, text in enumerate(texts):
        # One choice of a question with several, such as "signs/fever", keeps the question's name.
        question, slash, choice = text.rpartition("/")
        if not slash or (mark == "/" and question not in fields):
            question, slash, choice = text, "", ""
        if labelled:
            group, _, name = question.partition(mark)
            grouped = members[group] > 1 and group not in fields and not re.search(r"[(\[]", group)
        else:
            # No name begins with a digit, so "il-6" is one name.
            *groups, name = re.split(rf"{mark}(?=[^\W\d])", question)
            group, grouped = mark.join(groups), True
        if group and name and grouped and i not in server:
            header.append(Heading(name + slash + choice, group, written=text))
        else:
            header.append(Heading(text))
    return header


def _split_lists(grid: Grid) -> Iterator[int]:
    """Questions with several ticks, where each choice also has a column of 0 and 1."""
    written = [heading.written or heading.text for heading in grid.header]
    split = {
        text.rpartition("/")[0]
        for text, cells in zip(written, grid.columns, strict=True)
        if "/" in text and np.isin(cells.plain, (0, 1)).all()
    }
    return (i for i, text in enumerate(written) if text in split)


def _workings(texts: Sequence[str]) -> Iterator[int]:
    if "calc_log_odds" not in texts:
        texts = [text.lower().replace(" ", "_") for text in texts]
    if "calc_log_odds" not in texts:
        return
    positions = {text: i for i, text in enumerate(texts)}
    yield from (i for i, text in enumerate(texts) if _WORKINGS.fullmatch(text))
    for name in (*_SHOWN, *(f"check_{text}" for text in texts)):
        while f"{name}_x" in positions:
            name += "_x"
        if name in positions:
            yield positions[name]
