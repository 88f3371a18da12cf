import math

import jax
import numpy as np
import pytest
from scipy import stats

from jaxenv.envs.combinatorial._random_graph import draw_pairs
from tests.support import key

DRAWS = 20_000


@jax.jit
def _draw(num_nodes):
    return jax.vmap(lambda key: draw_pairs(key, num_nodes, 40))(jax.random.split(key(), DRAWS))


def drawn(nodes, edges):
    return [np.asarray(end)[:, :edges] for end in _draw(nodes)]


def pair_numbers(u, v):
    high, low = np.maximum(u, v).astype(np.int64), np.minimum(u, v)
    return high * (high - 1) // 2 + low


@pytest.mark.parametrize(
    ("nodes", "edges"), [(3, 1), (4, 2), (4, 3), (5, 3), (5, 5), (6, 4), (7, 3), (11, 2)]
)
def test_every_small_graph_is_as_likely_as_any_other(nodes, edges):
    counts = np.unique((1 << pair_numbers(*drawn(nodes, edges))).sum(axis=1), return_counts=True)[1]
    assert len(counts) == math.comb(math.comb(nodes, 2), edges)
    assert stats.chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize("nodes", [19, 20])
def test_degrees_and_triangles_are_those_of_a_uniform_graph(nodes):
    (u, v), pairs = drawn(nodes, 40), math.comb(nodes, 2)
    assert stats.chisquare(np.bincount(pair_numbers(u, v).ravel(), minlength=pairs)).pvalue > 1e-3
    linked = np.zeros((DRAWS, nodes, nodes), np.float32)
    linked[np.arange(DRAWS)[:, None], u, v] = linked[np.arange(DRAWS)[:, None], v, u] = 1
    assert (linked.sum(axis=(1, 2)) == 80).all()
    chances = np.diff(stats.hypergeom(pairs, nodes - 1, 40).cdf([-1, *range(9), nodes]))
    for node in (0, nodes - 1):
        degrees = np.minimum(linked[:, node].sum(axis=1), 9).astype(int)
        assert stats.chisquare(np.bincount(degrees), DRAWS * chances).pvalue > 1e-3
    triangles = (linked @ linked * linked).sum(axis=(1, 2)) / 6
    expected = math.comb(nodes, 3) * math.comb(40, 3) / math.comb(pairs, 3)
    assert stats.ttest_1samp(triangles, expected).pvalue > 1e-3


@pytest.mark.parametrize("nodes", [1449, 2**15 - 1, 2**15])
def test_the_most_edges_are_distinct_and_join_two_nodes(nodes):
    u, v = map(np.asarray, jax.jit(draw_pairs, static_argnums=2)(key(), nodes, 2**20))
    assert 0 <= np.minimum(u, v).min() < np.maximum(u, v).max() == nodes - 1
    assert (u != v).all()
    assert np.diff(np.sort(pair_numbers(u, v))).all()
