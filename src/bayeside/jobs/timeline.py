from dataclasses import replace

from bayeside.jobs.declaring import (
    DICTIONARY,
    EVENTS,
    FILE,
    OUT,
    OUTCOMES,
    PATIENTS,
    RUN,
    STUDY,
    Job,
    Option,
)

JOB = Job(
    "timeline",
    (
        FILE,
        replace(PATIENTS, asked="first"),
        Option("id", "column", required=True, asked="first"),
        Option("time", "column", required=True, asked="first"),
        Option("slice", "text", required=True, asked="first"),
        Option("start", "column", asked="first"),
        Option("end", "column", asked="first"),
        Option("horizon", "text", asked="first"),
        OUTCOMES,
        OUT,
        EVENTS,
        Option("landmark", "text"),
        DICTIONARY,
        STUDY,
        *RUN,
    ),
    offered="start",
    rank=1,
    reads_patients=True,
    first_look=("quick",),
)
