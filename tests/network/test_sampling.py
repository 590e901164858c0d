import numpy as np
import pytest
from network.invented_networks import joint, random_network, table
from scipy.stats import chisquare

from bayeside.core.errors import DataError, LimitError
from bayeside.network import Network
from bayeside.network.sampling import draw

MARKER = Network([table("death", [], [8, 2]), table("marker", ["death"], [[9, 1], [1, 9]])])


@pytest.mark.parametrize("seed", range(8))
def test_samples_follow_the_joint_distribution(seed):
    network = random_network(seed, size=4, additives=[(), (0, 2), (3,)][seed % 3], zeros=0.3)
    frame, expected = network.sample(100_001, seed), joint(network) * 100_001
    counts = np.zeros(expected.shape)
    np.add.at(counts, tuple(frame[name].cat.codes for name in network.names), 1)
    assert not counts[expected == 0].any()
    assert chisquare(counts[expected > 0], expected[expected > 0]).pvalue > 1e-3


def test_the_frame_has_every_state_and_depends_on_the_seed_alone():
    network = random_network(0)
    frame = network.sample(50, seed=1)
    assert frame.equals(network.sample(50, seed=1))
    assert not frame.equals(network.sample(50, seed=2))
    assert frame.equals(Network(network.nodes[::-1]).sample(50, seed=1)[list(network.names)])
    assert [tuple(column.cat.categories) for _, column in network.sample(0).items()] == [
        node.states for node in network.nodes
    ]


def test_a_table_of_many_rows_is_indexed_rightly():
    roots = [table(f"x{n}", [], [1, 1]) for n in range(17)]
    parity = np.eye(2)[np.indices([2] * 17, np.int8).sum(axis=0) % 2]
    network = Network([*roots, table("odd", [root.name for root in roots], parity)])
    assert not (sum(draw(network, 500, np.random.default_rng(0)).values()) % 2).any()


def test_holding_a_node_moves_its_children_and_not_its_parents():
    free = draw(MARKER, 20_000, np.random.default_rng(0))
    marked = draw(MARKER, 20_000, np.random.default_rng(0), {"marker": 1})
    assert marked["marker"].all()
    assert (marked["death"] == free["death"]).all()
    held = np.tile([1, -1], 10_000)
    half = draw(MARKER, 20_000, np.random.default_rng(0), {"death": held})
    assert half["marker"][::2].mean() == pytest.approx(0.9, abs=0.01)
    assert (half["marker"][1::2] == free["marker"][1::2]).all()


@pytest.mark.parametrize("held", [{"death": 2}, {"death": -2}, {"death": 0.5}, {"other": 0}])
def test_bad_held_states_are_refused(held):
    with pytest.raises(DataError):
        draw(MARKER, 3, np.random.default_rng(0), held)


def test_sizes_out_of_range_are_refused():
    with pytest.raises(DataError, match="negative"):
        MARKER.sample(-1)
    with pytest.raises(LimitError, match="smaller samples"):
        MARKER.sample(10**10)
