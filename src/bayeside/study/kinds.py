"""Finding the kinds of evidence, so that the layers beneath them need no list of them."""

from importlib import import_module
from types import ModuleType

from bayeside.core.messages import PACKAGE


def evidence_modules(name: str) -> list[str]:
    """The kinds of evidence whose folder has a module of this name."""
    return sorted(path.parent.name for path in PACKAGE.glob(f"evidence/*/{name}.py"))


def evidence_module(kind: str, name: str) -> ModuleType:
    return import_module(f"bayeside.evidence.{kind}.{name}")
