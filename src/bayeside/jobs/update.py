from dataclasses import replace

from bayeside.jobs.declaring import (
    AT,
    DICTIONARY,
    EVENTS,
    FILE,
    FOLLOW_UP,
    MODEL,
    OUT,
    OUTCOMES,
    PATIENTS,
    PREVALENCE,
    RUN,
    SITE,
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
        *FOLLOW_UP,
        replace(AT, asked="first"),
        SITE,
        PREVALENCE,
        PATIENTS,
        # The app puts this as a question.
        Option("new_predictors", "flag", negative="--no-new-predictors", asked="never"),
        Option("max_inputs", "integer"),
        DICTIONARY,
        STUDY,
        *RUN,
    ),
    offered="next",
    rank=2,
    reads_patients=True,
    first_look=("quick",),
)
