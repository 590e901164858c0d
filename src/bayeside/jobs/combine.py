from dataclasses import replace

from bayeside.jobs.declaring import MODEL, OUT, RUN, STUDY, Job, Option

JOB = Job(
    "combine",
    (
        replace(MODEL, name="first"),
        replace(MODEL, name="second", asked="first"),
        OUT,
        Option("outcome", "text", asked="first"),
        STUDY,
        *RUN,
    ),
    offered="next",
    rank=3,
)
