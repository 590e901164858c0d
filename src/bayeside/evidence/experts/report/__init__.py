"""The report on a model built from a panel's answers."""
