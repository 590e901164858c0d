"""How tangled a network is."""

from collections.abc import Mapping, Sequence


def treewidth(parents: Mapping[str, Sequence[str]]) -> int:
    """Of the moral graph, by minimum fill-in: an upper bound, which is exact for most networks."""
    import networkx as nx
    from networkx.algorithms.approximation import treewidth_min_fill_in

    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(sorted(parents))
    graph.add_edges_from((parent, child) for child in sorted(parents) for parent in parents[child])
    return max(int(treewidth_min_fill_in(nx.moral_graph(graph))[0]), 0)
