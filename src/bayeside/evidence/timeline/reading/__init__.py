"""Reading files of repeated measurements."""
