"""Repeated measurements."""
