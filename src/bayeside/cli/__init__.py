"""The command line: arguments and progress, nothing else."""

import io
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from cyclopts import CycloptsError

from bayeside.cli.app import APP
from bayeside.cli.commands import parser
from bayeside.cli.terminal import showing_progress
from bayeside.cli.wording import mistake
from bayeside.core.errors import DataError
from bayeside.core.messages import Language, Message, languages
from bayeside.core.process import collect_seldom
from bayeside.jobs import every_job
from bayeside.jobs.declaring import Values


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit with 0, with 2 for a problem in the user's input, or with 130 after Ctrl-C."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    collect_seldom()
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    language = _language(arguments)
    app = parser([APP, *every_job().values()], language)
    try:
        command, bound, _ = app.parse_args(
            _command_first(arguments), exit_on_error=False, print_error=False
        )
        # Help and the version are printed by commands that give no job.
        if chosen := command(*bound.args, **bound.kwargs):
            job, values = chosen
            with showing_progress(language), _interviewing(values, language):
                outcome = job.run(values)
            if hasattr(outcome, "text"):
                print(outcome.text(language))
    except CycloptsError as error:
        print(Message("cli.error", error=mistake(error)).text(language), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(Message("cli.stopped").text(language), file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has what it wants. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (DataError, OSError) as error:
        said = error.text(language) if isinstance(error, DataError) else str(error)
        print(Message("cli.error", error=said).text(language), file=sys.stderr)
        return 2
    return 0


def _command_first(arguments: list[str]) -> list[str]:
    """Every command has `--language`, so it may also be typed before the command."""
    if not arguments or arguments[0].partition("=")[0] != "--language":
        return arguments
    end = 1 if "=" in arguments[0] else 2
    command, *rest = arguments[end:] or ["--help"]
    return [command, *arguments[:end], *rest]


def _language(arguments: Sequence[str]) -> Language:
    """Found before the other arguments, whose help it words."""
    finder = ArgumentParser(add_help=False, allow_abbrev=False)
    finder.add_argument("--language", nargs="?")
    given = finder.parse_known_args(arguments)[0].language
    return given if given in languages() else "en"


def _interviewing(values: Values, language: Language) -> AbstractContextManager[None]:
    if "file" not in values or not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return nullcontext()
    from bayeside.cli.interview import Interview
    from bayeside.workflows.answering import asking

    return asking(Interview(values["file"], values.get("study"), language))
