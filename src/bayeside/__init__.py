"""Validated, readable Bayesian risk models that work at the bedside."""

import lazy_loader

__version__ = "0.2.0"

# The names in `__init__.pyi`, each loaded on first use so that `--help` imports nothing heavy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
