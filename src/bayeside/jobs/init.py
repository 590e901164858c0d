from dataclasses import replace
from pathlib import Path

from bayeside.jobs.declaring import FILE, OUT_FILE, Job

JOB = Job("init", (FILE, replace(OUT_FILE, required=False, default=Path("study.toml"))))
