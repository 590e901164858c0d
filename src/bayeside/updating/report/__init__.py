"""The reports of an update and of a combination."""
