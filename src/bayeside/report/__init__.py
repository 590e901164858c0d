"""Reports: what they hold (`content`), the sections that they share, and the page."""

from bayeside.report.content import Bullets, Figure, Report, ReportTable, Section, Verdict

__all__ = ["Bullets", "Figure", "Report", "ReportTable", "Section", "Verdict"]
