"""The reports of an update, and of a panel and the literature combined."""
