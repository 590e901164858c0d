from dataclasses import replace
from pathlib import Path

from bayeside.jobs.declaring import OUT, RUN, Job, Option

KINDS = ("cohort", "follow-up", "sites", "timeline", "experts", "literature")
JOB = Job(
    "demo",
    (
        Option("kind", "choice", positional=True, default="cohort", choices=KINDS),
        replace(OUT, required=False, default=Path("bayeside-demo")),
        *RUN,
    ),
)
