"""Published odds ratios."""
