"""What each job takes, declared once. The commands and the app's forms are made from it.

Each module but `declaring` is named after its job, and holds it as `JOB`.
"""

import pkgutil
from functools import cache
from importlib import import_module

from bayeside.jobs.declaring import Job


@cache
def every_job() -> dict[str, Job]:
    names = (m.name for m in pkgutil.iter_modules(__path__) if m.name != "declaring")
    return {name: import_module(f"{__name__}.{name}").JOB for name in names}
