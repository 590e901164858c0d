"""A timeline's report and `results.json`."""

from bayeside.evidence.timeline.report.assembly import timeline_details, timeline_report

__all__ = ["timeline_details", "timeline_report"]
