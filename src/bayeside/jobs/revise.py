from bayeside.jobs.declaring import MODEL, OUT, RUN, STUDY, Job, Option

JOB = Job(
    "revise",
    (
        MODEL,
        OUT,
        STUDY,
        Option("max_inputs", "integer", bounds=(1, float("inf")), asked="first"),
        # The app lists the project's validations instead.
        Option("checked", "folder", asked="never"),
        *(option for option in RUN if option.name == "figures"),
    ),
    offered="next",
    rank=4,
)
