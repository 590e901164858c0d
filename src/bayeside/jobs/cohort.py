from bayeside.jobs.declaring import DICTIONARY, EVENTS, FILE, OUT, OUTCOMES, RUN, STUDY, Job, Option

JOB = Job(
    "cohort",
    (
        FILE,
        OUTCOMES,
        OUT,
        EVENTS,
        Option("method", "choice", choices=("additive", "tables")),
        Option("max_inputs", "integer"),
        Option("max_missing", "number", bounds=(0, 1)),
        Option("score", "column", many=True, keyword="scores"),
        Option("subgroup", "column", many=True, keyword="subgroups"),
        Option(
            "comparator",
            "choice",
            many=True,
            choices=("logistic", "forest", "svm"),
            keyword="comparators",
            negative="--no-comparators",
        ),
        Option("eliminate_features", "flag"),
        Option("repeats", "integer"),
        Option("bootstraps", "integer"),
        DICTIONARY,
        STUDY,
        *RUN,
    ),
    offered="start",
    reads_patients=True,
    first_look=("quick", "model_only"),
)
