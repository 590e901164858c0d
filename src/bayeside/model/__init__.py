"""The one model that every source of evidence yields."""

from bayeside.model.history import Check, Source
from bayeside.model.model import RiskModel, Target

__all__ = ["Check", "RiskModel", "Source", "Target"]
