from bayeside.jobs.declaring import OUT_FILE, STUDY, Job, Option

JOB = Job(
    "template",
    (
        Option(
            "kind",
            "choice",
            required=True,
            positional=True,
            choices=("experts", "literature", "equation"),
        ),
        OUT_FILE,
        Option("signs", "data"),
        STUDY,
    ),
    file_name=lambda values: f"{values['kind']}.xlsx",
)
