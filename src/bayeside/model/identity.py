"""A short code that is the same for two models exactly when their weights are."""

import hashlib

from bayeside.model.model import RiskModel
from bayeside.network import AdditiveNode


def weights_code(model: RiskModel) -> str:
    """Labels, checks and other records do not enter it."""
    digest = hashlib.sha256()
    for node in sorted(model.network.nodes, key=lambda node: node.name):
        arrays = [node.weights] if isinstance(node, AdditiveNode) else [node.counts]
        arrays += [term.points for term in node.curves.values()]
        arrays += [node.table.risks] if isinstance(node, AdditiveNode) and node.table else []
        arrays += [term.basis for term in node.terms] if isinstance(node, AdditiveNode) else []
        if model.sites and (own := model.sites.baselines.get(node.name)):
            arrays.append(own.shifts)
        digest.update(repr((node.name, node.parents, node.states)).encode())
        for array in arrays:
            digest.update(array.astype("<f8").tobytes())
    return digest.hexdigest()[:8]
