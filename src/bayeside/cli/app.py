"""The command that starts the app."""

from bayeside.jobs.declaring import Job, Option

APP = Job(
    "app",
    (
        Option("folder", "folder", positional=True),
        Option("port", "integer", bounds=(0, 65_535)),
        Option("browser", "flag", default=True, negative="--no-browser"),
    ),
)
