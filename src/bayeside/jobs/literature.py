from bayeside.jobs.declaring import FILE, OUT, RUN, STUDY, Job, Option

JOB = Job(
    "literature",
    (
        FILE,
        OUT,
        Option("prevalence", "number", asked="first"),
        Option("outcome", "text", asked="first"),
        Option("cohort", "data", asked="first"),
        Option("event", "cell"),
        Option("scale", "choice", choices=("coherent", "paper")),
        Option("undiscounted", "flag", default=False),
        STUDY,
        *RUN,
    ),
    offered="start",
    rank=3,
)
