"""Each job as a command, with its help in the reader's language."""

from collections.abc import Callable
from inspect import Parameter as Argument
from inspect import Signature
from typing import Annotated, Any

from cyclopts import App, Parameter

import bayeside
from bayeside.cli.wording import Help
from bayeside.core.messages import Language, Message
from bayeside.jobs.declaring import Job, Option, Values


def parser(jobs: list[Job], language: Language) -> App:
    """Running a command gives back its job and the values of its options."""
    app = App(
        name="bayeside",
        help=Message("cli.about").text(language),
        version=bayeside.__version__,
        help_format="plaintext",
        help_formatter=Help(language),
    )
    for job in jobs:
        app.command(_command(job, language), name=job.name, help=job.wording("help").text(language))
    return app


def _command(job: Job, language: Language) -> Callable[..., tuple[Job, Values]]:
    arguments = [_argument(job, option, language) for option in job.every_option]
    signature = Signature(arguments)

    def command(*positional: Any, **keywords: Any) -> tuple[Job, Values]:
        return job, signature.bind(*positional, **keywords).arguments

    command.__signature__ = signature  # type: ignore[attr-defined]
    command.__annotations__ = {argument.name: argument.annotation for argument in arguments}
    return command


def _argument(job: Job, option: Option, language: Language) -> Argument:
    kind = list[option.item_type] if option.many else option.item_type  # type: ignore[name-defined]
    if option.default is None and not option.required:
        kind = kind | None
    said = job.wording(option.name, "help")
    parameter = Parameter(
        help=(Message("cli.repeatable", help=said) if option.many else said).text(language),
        negative=option.negative or (),
        allow_leading_hyphen=option.kind == "integer",
    )
    return Argument(
        option.name,
        Argument.POSITIONAL_ONLY if option.positional else Argument.KEYWORD_ONLY,
        default=Argument.empty if option.required else option.default,
        annotation=Annotated[kind, parameter],
    )
