"""Reading a table of published results."""
