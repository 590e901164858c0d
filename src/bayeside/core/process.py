"""Settings for a process that is Bayeside's own. A user's Python is left as it is."""

import atexit
import gc

OBJECTS_BETWEEN_COLLECTIONS = 100_000


def collect_seldom() -> None:
    """By default, searching imported libraries for garbage takes a fifth of a small study."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
