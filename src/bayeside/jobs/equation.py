from bayeside.jobs.declaring import FILE, OUT, RUN, STUDY, Job, Option

JOB = Job(
    "equation",
    (
        FILE,
        OUT,
        Option("outcome", "text", asked="first"),
        Option("cohort", "data", asked="first"),
        Option("prevalence", "number"),
        Option("event", "cell"),
        STUDY,
        *RUN,
    ),
    offered="start",
    rank=4,
)
