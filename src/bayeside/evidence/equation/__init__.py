"""A published logistic equation or points score."""
