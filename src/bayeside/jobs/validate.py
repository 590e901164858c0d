from dataclasses import replace

from bayeside.jobs.declaring import (
    DICTIONARY,
    EVENTS,
    FILE,
    FOLLOW_UP,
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
    "validate",
    (
        MODEL,
        FILE,
        OUT,
        replace(OUTCOMES, required=False),
        EVENTS,
        *FOLLOW_UP,
        Option("against", "model", asked="first"),
        Option("score", "column", many=True),
        Option("subgroup", "column", many=True),
        Option("cutoff", "number"),
        PATIENTS,
        DICTIONARY,
        STUDY,
        *RUN,
    ),
    offered="next",
    rank=1,
    reads_patients=True,
)
