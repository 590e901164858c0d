"""A register with one row per patient."""
