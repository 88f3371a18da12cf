"""Levels, and the moves of the obstacles, have the original's distribution."""

import functools
import zlib

import jax
import numpy as np
import pytest
from scipy import stats

import jaxenv
from tests.envs.minigrid.original import GONE, IDS, make_original, state_of
from tests.envs.minigrid.test_parity import CORNERS
from tests.support import tiered

OURS, THEIRS = 20_000, 2_000
# For all of a task's features together.
SIGNIFICANCE = 1e-4
OTHER_GENERATORS = ["MiniGrid-Empty-8x8-v0", "MiniGrid-SimpleCrossingS9N2-v0", "MiniGrid-MemoryS13Random-v0"]


def stacked(states):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *states)


@functools.cache
def levels(id, **params):
    """Ours, and the original's."""
    env, original = jaxenv.make(id, **params).unwrapped, make_original(id, **params)
    ours = jax.device_get(jax.jit(jax.vmap(env.initial))(jax.random.split(jax.random.key(0), OURS)))
    like = jax.tree.map(lambda leaf: leaf[0], ours)
    original.reset(seed=0)

    def theirs():
        original.agent_pos = (-1, -1)  # as its reset does, which spends most of its time observing
        original._gen_grid(original.width, original.height)
        return state_of(original, env.missions, like)

    is_fixed = all((leaf == leaf[0]).all() for leaf in ours)
    ours = with_first_match(ours) if "Fetch" in id else ours
    return ours, stacked([theirs() for _ in range(THEIRS // 10 if is_fixed else THEIRS)])


def with_first_match(states):
    """Where two things fit the mission, `state_of` puts first that which comes first in the grid."""
    order = np.argsort(states.things + 2**24 * (states.things & 255 != states.things[:, :1] & 255))
    return states._replace(things=np.take_along_axis(states.things, order, 1))


def features(states):
    """By name, a number for each level: its cells, its parts, pairs of those, and the whole."""
    count, _, height = states.terrain.shape
    things = np.where(states.things >= GONE, 0, states.things)
    bits = states.terrain[..., None] >> np.arange(32, dtype=np.uint32) & 1
    cells = (bits * np.array([2, 9])[: bits.shape[1], None, None]).sum(1)
    np.add.at(cells, (np.arange(count)[:, None], things >> 16, things >> 8 & 255), things & 255)
    kinds, first, agent = cells & 15, things[:, 0], 256 * states.y + states.x
    dx, dy = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])[states.direction].T

    def digest(grids):
        return np.array([zlib.crc32(grid.tobytes()) for grid in grids])

    parts = {
        "x": states.x,
        "y": states.y,
        "direction": states.direction,
        "ahead": kinds[np.arange(count), states.y + dy, states.x + dx],
        "mission": states.mission,
        "first x": first >> 8 & 255,
        "first y": first >> 16,
        "first cell": first & 255,
        "layout": digest(kinds),
        "colors in use": sum(((things >> 4 & 7 == color) & (things > 0)).any(1) for color in range(6)),
    }
    counts = {f"count of {kind}": (kinds == kind).sum((1, 2)) for kind in range(13)}
    pairs = {f"{a} and {b}": np.int64(parts[a]) * 1009 + parts[b] for a in parts for b in parts if a < b}
    by_cell = {f"cell {x, y}": cells[:, y, x] for y in range(height) for x in range(32)}
    whole = {"offset": agent - (first >> 8), "whole": digest(cells) + 4 * agent + states.direction}
    return parts | counts | pairs | by_cell | whole | {"steps": states.steps}


def p_value(ours, theirs):
    """Of a chi-squared test that two samples are alike. Values too rare for it are pooled."""
    values, index = np.unique(np.concatenate([ours, theirs]), return_inverse=True)
    table = np.array([np.bincount(part, minlength=len(values)) for part in np.split(index, [len(ours)])])
    least = 20 * len(index) / len(theirs)
    is_common = table.sum(0) >= least
    rare, table = table[:, ~is_common].sum(1), table[:, is_common]
    if rare.sum() >= least:
        table = np.column_stack([table, rare])
    return stats.chi2_contingency(table).pvalue if table.shape[1] > 1 else 1


def differences(ours, theirs):
    ours, theirs = features(ours), features(theirs)
    varying = [name for name in ours if np.ptp(np.concatenate([ours[name], theirs[name]]))]
    # However rare, a value is a fault if the larger sample has only another.
    unequal = [name for name in varying if not np.ptp(ours[name])]
    return unequal + [
        name for name in varying if p_value(ours[name], theirs[name]) < SIGNIFICANCE / len(varying)
    ]


@pytest.mark.parametrize("id", tiered(IDS, slow=[*CORNERS, *OTHER_GENERATORS]))
def test_levels_are_distributed_as_the_originals(id):
    assert differences(*levels(id)) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("id", "params"),
    [
        ("MiniGrid-FourRooms-v0", {"agent_pos": (9, 3), "goal_pos": (2, 9)}),
        ("MiniGrid-DistShift1-v0", {"width": 10, "height": 5, "strip2_row": 3, "agent_start_pos": None}),
        (
            "MiniGrid-Dynamic-Obstacles-6x6-v0",
            {"n_obstacles": 5, "agent_start_pos": (2, 3), "agent_start_dir": 3},
        ),
    ],
)
def test_parameters_give_the_originals_levels(id, params):
    assert differences(*levels(id, **params)) == []


@pytest.mark.parametrize(
    "is_disfavoured",
    [
        lambda states: states.direction == 0,
        lambda states: (states.things < GONE).sum(1) == 6,
        lambda states: (states.mission + states.y) % 2 == 0,
    ],
    ids=["a direction", "few doors", "a correlation"],
)
def test_the_comparison_catches_a_biased_generator(is_disfavoured):
    ours, theirs = levels("MiniGrid-KeyCorridorS3R2-v0")
    kept = ~(is_disfavoured(ours) & (np.arange(OURS) % 5 < 2))
    assert differences(jax.tree.map(lambda leaf: leaf[kept], ours), theirs)


def test_crowded_obstacles_move_as_the_originals_do():
    id = "MiniGrid-Dynamic-Obstacles-5x5-v0"
    env, original = jaxenv.make(id, n_obstacles=3).unwrapped, make_original(id, n_obstacles=3)
    original.reset(seed=0)
    original.gen_obs = dict  # for speed
    start = state_of(original, env.missions, jax.eval_shape(env.initial, jax.random.key(0)))
    grid, positions = list(original.grid.grid), [ball.cur_pos for ball in original.obstacles]

    def theirs():
        original.grid.grid = list(grid)
        for ball, position in zip(original.obstacles, positions, strict=True):
            ball.cur_pos = position
        original.step(0)
        return [256 * ball.cur_pos[1] + ball.cur_pos[0] for ball in original.obstacles]

    move = jax.vmap(lambda key: env.transition(key, start, 0)[0].things[1:] >> 8)
    ours = np.asarray(jax.jit(move)(jax.random.split(jax.random.key(0), OURS)))
    ours, theirs = (
        np.array(places) @ 2048 ** np.arange(3) for places in (ours, [theirs() for _ in range(4000)])
    )
    assert len(set(ours)) > 10
    assert set(ours) == set(theirs)
    assert p_value(ours, theirs) > SIGNIFICANCE
