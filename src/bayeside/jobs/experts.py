from bayeside.jobs.declaring import FILE, OUT, RUN, STUDY, Job, Option

JOB = Job(
    "experts",
    (
        FILE,
        OUT,
        Option("cases", "data"),
        Option("undiscounted", "flag", default=False),
        STUDY,
        *RUN,
    ),
    offered="start",
    rank=2,
)
