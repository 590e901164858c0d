from bayeside.jobs.declaring import FILE, OUT, RUN, STUDY, Job, Option

JOB = Job(
    "experts",
    (
        FILE,
        OUT,
        Option("cases", "data"),
        Option("signs", "data"),
        Option("cutoff", "number", bounds=(0, 1)),
        Option("undiscounted", "flag", default=False),
        STUDY,
        *RUN,
    ),
    offered="start",
    rank=2,
)
