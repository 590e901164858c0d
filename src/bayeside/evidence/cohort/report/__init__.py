"""The report of a cohort study."""

from bayeside.evidence.cohort.report.assembly import cohort_report

__all__ = ["cohort_report"]
