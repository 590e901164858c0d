from bayeside.jobs.declaring import DICTIONARY, EVENTS, FILE, OUTCOMES, STUDY, Job

JOB = Job("review", (FILE, OUTCOMES, EVENTS, DICTIONARY, STUDY))
