"""Combining models, and updating one with new patients."""
