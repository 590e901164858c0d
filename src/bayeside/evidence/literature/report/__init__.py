"""The report on a score from published studies."""
