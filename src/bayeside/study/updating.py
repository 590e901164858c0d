"""The study file's `[update]` table."""

from pydantic import Field

from bayeside.study.declarations import StudyTable


class UpdateOptions(StudyTable):
    """Which of a batch's other columns may become inputs."""

    # By column, whether it may.
    predictors: dict[str, bool] = Field(default_factory=dict)
    # The most useful of the others join, until the model has this many inputs.
    max_inputs: int | None = Field(default=None, ge=1)
    # Puts a question for each column, in place of one for all.
    ask_each: bool = False
