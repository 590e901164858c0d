"""What every layer uses: messages, errors, progress, workers, arrays, the link and files."""
