"""Pages, in the reader's language. Everything in them is escaped."""

import re
from collections.abc import Sequence
from functools import cache, partial
from operator import contains
from typing import Any

from babel import negotiate_locale
from babel.dates import format_datetime
from babel.numbers import format_decimal
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request

from bayeside import __version__
from bayeside.core.messages import Language, Message, languages, worded
from bayeside.jobs import every_job
from bayeside.jobs.declaring import Job
from bayeside.webapp.records import OPTION

BAR_AREA = (98, 26)
_COMMAND = re.compile(r"`bayeside (\w+)[\w ]*`")


def language_of(request: Request) -> Language:
    """The one switched to, else the one that the app was started in, else the browser's."""
    state = request.scope["app"].state if "app" in request.scope else None
    started = getattr(state, "language", "en")
    wanted = [request.cookies.get("bayeside-language", ""), *[started] * (started != "en")]
    offered = request.headers.get("accept-language", "").split(",")
    wanted += [part.partition(";")[0].strip() for part in offered]
    return (negotiate_locale(wanted, languages(), sep="-") or "en").lower()


def page(template: str, language: Language, **shown: Any) -> str:
    return _environment(language).get_template(template).render(shown)


def in_app(text: object, language: Language, job: Job | None = None) -> str:
    """A message, with each command or option that it names called as the app calls it."""
    words = worded(text, language)

    def option(found: re.Match[str]) -> str:
        for each in (job, *every_job().values()) if job else every_job().values():
            for own in each.options:
                if own.flag == found[1] and own.asked != "never":
                    return quoted(each.wording(own.name, "label"))
        return found[0]

    def command(found: re.Match[str]) -> str:
        if (named := every_job().get(found[1])) and named.offered != "own":
            return quoted(named.wording("label"))
        return quoted(Message("webapp.home.templates")) if found[1] == "template" else found[0]

    def quoted(label: Message) -> str:
        return Message("webapp.field", label=label).text(language)

    return OPTION.sub(option, _COMMAND.sub(command, words))


@cache
def _environment(language: Language) -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )

    @cache
    def plain(key: str) -> str:
        return Message(f"webapp.{key}").text(language)

    def t(key: str, **parameters: Any) -> str:
        return Message(f"webapp.{key}", **parameters).text(language) if parameters else plain(key)

    environment.globals |= {
        "t": t,
        "language": language,
        "languages": {code: Message("webapp.language").text(code) for code in languages()},
        "version": __version__,
    }
    environment.filters |= {
        "say": lambda text, job=None: in_app(text, language, job),
        "when": partial(format_datetime, format="d MMM y, HH:mm", locale=language),
        "number": partial(_number, language),
        "exact": lambda value: format_decimal(value, "0.###############", language),
        "bars": _bars,
    }
    environment.tests["has"] = contains
    return environment


def _number(language: Language, value: float | str) -> str:
    if isinstance(value, str):
        return value
    shown = round(value) if abs(value) >= 100 else float(f"{value:.3g}")
    return format_decimal(shown, locale=language, decimal_quantization=False, group_separator=False)


def _bars(counts: Sequence[int]) -> str:
    """An SVG path. A bar with anything in it is tall enough to see, since outliers matter."""
    (width, height), most = BAR_AREA, max(counts, default=0)
    step = width / max(len(counts), 5)
    return "".join(
        f"M{at * step:.0f} {height}v-{max(2, height * count / most):.0f}h{step - 1:.0f}V{height}z"
        for at, count in enumerate(counts)
        if count
    )
