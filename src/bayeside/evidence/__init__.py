"""One folder per kind of evidence. None imports another."""
