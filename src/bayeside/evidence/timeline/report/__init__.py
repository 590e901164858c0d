"""The report on a running risk and its trajectories."""
