"""Table and additive nodes, inference, sampling and interchange formats."""

from bayeside.network.interchange import dumps, read
from bayeside.network.network import Network
from bayeside.network.nodes import AdditiveNode, Gaussian, Node, TableNode, Term

__all__ = ["AdditiveNode", "Gaussian", "Network", "Node", "TableNode", "Term", "dumps", "read"]
