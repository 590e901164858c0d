from bayeside.jobs.declaring import EVENTS, FILE, OUTCOMES, STUDY, Job

JOB = Job("review", (FILE, OUTCOMES, EVENTS, STUDY))
