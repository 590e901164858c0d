"""The argument parser's own words, in the reader's language."""

from typing import Any

from cyclopts import exceptions
from cyclopts.help import DefaultFormatter, HelpEntry, HelpPanel
from rich.console import Console, ConsoleOptions
from rich.text import Text

from bayeside.core.messages import Language, Message, suggestion


class Help(DefaultFormatter):
    def __init__(self, language: Language) -> None:
        super().__init__()
        self.language = language

    def __call__(self, console: Console, options: ConsoleOptions, panel: HelpPanel) -> None:
        title = Message(f"cli.panel.{str(panel.title).lower()}").text(self.language)
        entries = list(map(self._worded, panel.entries))
        super().__call__(console, options, panel.copy(title=title, entries=entries))

    def render_usage(self, console: Console, options: ConsoleOptions, usage: Any) -> None:
        console.print(Text(Message("cli.usage", usage=str(usage)).text(self.language)))

    def _worded(self, entry: HelpEntry) -> HelpEntry:
        if entry.positive_names in (("--help",), ("--version",)):
            said = Message(f"cli.flag.{entry.positive_names[0][2:]}").text(self.language)
            return entry.copy(description=said)
        notes = [
            Message("cli.choices", choices=entry.choices) if entry.choices else None,
            Message("cli.default", value=entry.default)
            if entry.default not in (None, "False")
            else None,
            Message("cli.required") if entry.required else None,
        ]
        for note in filter(None, notes):
            entry.description.append(Text(note.text(self.language), "dim"))
        return entry.copy(choices=None, default=None, required=False)


def mistake(error: exceptions.CycloptsError) -> Message:
    """What was wrong with the command."""
    name = error.argument.name if error.argument else None
    match error:
        case exceptions.UnknownOptionError(token=token, argument_collection=known):
            typed = token.keyword or token.value
            near = suggestion(typed, (name for each in known for name in each.names))
            return Message("cli.unknown_option", option=typed, suggestion=near)
        case exceptions.UnknownCommandError(unused_tokens=[typed, *_], app=app) if app:
            commands = [command for command in app if not command.startswith("-")]
            near = suggestion(typed, commands)
            return Message("cli.unknown_command", command=typed, commands=commands, suggestion=near)
        case exceptions.MissingArgumentError(argument=argument) if argument:
            said = argument.parameter.help
            if choices := argument.get_choices():
                return Message("cli.missing_choice", option=name, help=said, choices=choices)
            return Message("cli.missing", option=name, help=said)
        case exceptions.RepeatArgumentError(token=token):
            return Message("cli.repeated", option=token.keyword)
        case exceptions.CoercionError(token=token, argument=argument) if token and argument:
            if choices := argument.get_choices():
                return Message("cli.not_a_choice", option=name, value=token.value, choices=choices)
            return Message("cli.bad_value", option=name, value=token.value)
        case exceptions.UnusedCliTokensError(unused_tokens=unused):
            return Message("cli.unused", words=unused)
    return Message("core.text", text=str(error))
