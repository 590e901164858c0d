"""The study file's `[update]` table."""

from pydantic import Field

from bayeside.study.declarations import StudyTable


class UpdateOptions(StudyTable):
    """Which of a batch's other columns may become inputs."""

    predictors: dict[str, bool] = Field(default_factory=dict)
    """By column, whether it may."""
    max_inputs: int | None = Field(default=None, ge=1)
    """The most useful of the others join, until the model has this many inputs."""
    ask_each: bool = False
    """Puts a question for each column, in place of one for all."""
