"""Bitboards do what arrays of bools do."""

import contextlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

from jaxenv import ops
from jaxenv.envs.games import _chains
from jaxenv.ops import Bitboard, Grid, bools
from tests.support import accelerator_forms


def has_line(cells, length):
    padded = np.pad(cells, length)
    return any(
        np.all([np.roll(padded, np.multiply(step, way), (0, 1)) for step in range(length)], axis=0).any()
        for way in ((0, 1), (1, 0), (1, 1), (1, -1))
    )


@pytest.mark.parametrize("grid", [Grid(2, 5), Grid(7, 10)])
def test_sets_neighbours_and_lines_are_those_of_arrays_across_words_and_edges(grid):
    rng = np.random.default_rng(0)
    first, second = rng.random((2, 200, *grid)) < rng.random((2, 200, 1, 1))
    boards = (jax.tree.map(lambda *words: np.stack(words), *map(Bitboard.of, c)) for c in (first, second))

    def facts(a, b):
        sets = [a & b, a | b, a - b, grid.beside(a)]
        cells = bools(a, grid.rows * grid.columns)
        return ops.planes(sets, grid, flags=[a.has(jnp.int32(9))]), cells, a.size(), grid.has_line(a, 4)

    found = jax.device_get(jax.jit(jax.vmap(facts))(*boards))
    for a, b, planes, cells, size, is_lined in zip(first, second, *found, strict=True):
        beside = ndimage.binary_dilation(a, [[0, 1, 0], [1, 0, 1], [0, 1, 0]])
        sets = [a & b, a | b, a & ~b, beside, np.full(grid, a.flat[9])]
        assert_array_equal(planes, np.stack(sets, axis=-1))
        assert (cells.tolist(), size, is_lined) == (a.ravel().tolist(), a.sum(), has_line(a, 4))


@pytest.mark.parametrize("forms", [contextlib.nullcontext, accelerator_forms])
def test_gos_floods_of_unlike_lengths_each_reach_the_end_of_a_winding_path(forms):
    grid, path = Grid(9, 9), np.ones((9, 9), bool)
    path[1::4, :-1] = path[3::4, 1:] = False
    within = path & (np.arange(81) != np.arange(81)[:, None]).reshape(81, 9, 9)  # each lane lacks one cell
    seeds = [np.arange(81).reshape(9, 9) == cell for cell in (0, 40)]

    def words_of(boards):
        return np.array([Bitboard.of(cells).words for cells in boards])

    def floods(within):
        reached = ops.lanes_last(lambda *boards: _chains.flooded(grid, *boards))(words_of(seeds), within)
        return ops.planes([Bitboard(tuple(words)) for words in reached], grid)

    with forms():
        found = jax.jit(jax.vmap(floods))(words_of(within))
    wanted = [np.dstack([ndimage.binary_propagation(seed, mask=mask) for seed in seeds]) for mask in within]
    assert_array_equal(found, wanted)
