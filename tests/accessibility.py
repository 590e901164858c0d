"""Deque's axe-core, from `npm install --no-save axe-core` at the root of the repository."""

from pathlib import Path

import pytest

AXE = Path(__file__).parent.parent / "node_modules/axe-core/axe.min.js"


def violations(page):
    """Of WCAG 2.2 at levels A and AA, and of axe's best practices. Frames are checked apart."""
    if not AXE.exists():
        pytest.skip("axe-core is not in node_modules")
    page.evaluate(AXE.read_text(encoding="utf-8") + "; 0")
    found = page.evaluate(
        """axe.run({ iframes: false, resultTypes: ["violations"],
                     rules: { "target-size": { enabled: true } } })
             .then((results) => results.violations)"""
    )
    return [(rule["id"], node["html"][:120]) for rule in found for node in rule["nodes"][:3]]
