"""A panel's answers."""
