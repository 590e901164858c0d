"""The command line: arguments and progress, nothing else."""

import io
import os
import pkgutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import Any

from cyclopts import App, CycloptsError, Parameter

import bayeside
from bayeside.cli import commands
from bayeside.cli.options import DEFAULT_RUN
from bayeside.cli.terminal import showing_progress
from bayeside.core.errors import DataError
from bayeside.core.messages import Message


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit with 0, with 2 for a problem in the user's input, or with 130 after Ctrl-C."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    app = App(
        name="bayeside",
        help="Validated, readable Bayesian risk models that work at the bedside.",
        version=bayeside.__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.command(import_module(f"{commands.__name__}.{module.name}").command, name=module.name)
    try:
        command, bound, _ = app.parse_args(arguments, exit_on_error=False)
        address = bound.arguments.get("run", DEFAULT_RUN).cluster
        cluster = bayeside.cluster(address) if address else nullcontext()
        with showing_progress(), cluster, _interviewing(bound.arguments):
            command(*bound.args, **bound.kwargs)
    except CycloptsError:
        return 2
    except KeyboardInterrupt:
        print(Message("cli.stopped"), file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has what it wants. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (DataError, OSError) as error:
        print(Message("cli.error", error=error), file=sys.stderr)
        return 2
    return 0


def _interviewing(arguments: Mapping[str, Any]) -> AbstractContextManager[None]:
    if "file" not in arguments or not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return nullcontext()
    from bayeside.cli.interview import Interview
    from bayeside.workflows.answering import asking

    return asking(Interview(arguments["file"], arguments.get("study")))
