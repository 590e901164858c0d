from dataclasses import replace

from bayeside.jobs.declaring import (
    DICTIONARY,
    EVENTS,
    FILE,
    MODEL,
    OUT,
    OUTCOMES,
    PATIENTS,
    RUN,
    STUDY,
    Job,
    Option,
)

JOB = Job(
    "update",
    (
        MODEL,
        FILE,
        OUT,
        replace(OUTCOMES, required=False),
        EVENTS,
        PATIENTS,
        Option("new_predictors", "flag", default=True, negative="--no-new-predictors"),
        DICTIONARY,
        STUDY,
        *RUN,
    ),
    offered="next",
    rank=2,
    reads_patients=True,
    resamples=True,
)
