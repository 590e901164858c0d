"""What a study may declare about its outcomes."""

from bayeside.study.declarations import Cell, StudyTable, Text


class OutcomeDeclaration(StudyTable):
    """What is predicted."""

    label: Text | None = None
    event: Cell | None = None
    # These columns, and whatever is derived from them, are never evidence for it.
    defined_from: tuple[str, ...] = ()
