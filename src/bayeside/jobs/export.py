from bayeside.jobs.declaring import AT, MODEL, OUT_FILE, Job, Option

_FILES = {
    "calculator": "calculator.html",
    "card": "card.html",
    "score": "score.html",
    "workbook": "calculator.xlsx",
    "xlsform": "form.xlsx",
    "equation": "equation.xlsx",
    "manuscript": "manuscript.docx",
    **{ending: f"network.{ending}" for ending in ("bif", "xmlbif", "net", "xdsl")},
}
JOB = Job(
    "export",
    (
        MODEL,
        Option("to", "choice", required=True, choices=tuple(_FILES)),
        OUT_FILE,
        Option("outcome", "text"),
        Option("items", "integer"),
        Option("unit", "text", many=True, keyword="units"),
        AT,
    ),
    file_name=lambda values: _FILES[values["to"]],
)
