"""The line of sight, limits, views and bad parameters."""

import subprocess
import sys

import jax
import numpy as np
import pytest
from minigrid.core.grid import Grid
from minigrid.core.world_object import Wall
from numpy.testing import assert_array_equal

import jaxenv
from jaxenv.envs.minigrid import _images, _sight
from tests.envs.minigrid.original import make_original, state_of
from tests.support import ROOT, key


def test_the_line_of_sight_is_the_originals_among_any_walls():
    rng = np.random.default_rng(0)
    walls = rng.random((2000, 7, 7)) < rng.uniform(0.1, 0.7, (2000, 1, 1))
    walls[:, 3, 6] = False
    spots = np.add.outer(np.arange(7), 8 * np.arange(7)).astype(np.int32)

    def theirs(walls):
        grid = Grid(7, 7)
        grid.grid = [Wall() if is_wall else None for is_wall in walls.T.ravel()]
        return grid.process_vis((3, 6))

    words = (walls.astype(np.int64) << spots).sum((1, 2))
    boards = _sight.Board(words.astype(np.uint32), (words >> 32).astype(np.uint32))
    ours = jax.jit(jax.vmap(lambda board: _sight.holds(_sight.visible(board, 7), spots)))(boards)
    assert_array_equal(ours, list(map(theirs, walls)))


def test_the_picture_lights_the_cells_that_the_original_sees():
    id = "MiniGrid-DoorKey-8x8-v0"
    env, original = jaxenv.make(id, agent_view_size=5).unwrapped, make_original(id, agent_view_size=5)
    seen, like = jax.jit(_images.seen, static_argnums=1), jax.eval_shape(env.initial, key())
    for seed in range(12):
        original.reset(seed=seed)
        mask = original.gen_obs_grid()[1]
        places = [[original.relative_coords(x, y) for y in range(8)] for x in range(8)]
        expected = [[place is not None and mask[place] for place in column] for column in places]
        assert_array_equal(seen(state_of(original, env.missions, like), env._eyes), expected)


@pytest.mark.parametrize(("limit", "last_step"), [(7, 7), (None, 100)])
def test_a_shorter_time_limit_leaves_the_reward_alone(limit, last_step):
    env = jaxenv.make("MiniGrid-Empty-5x5-v0", max_episode_steps=limit, view="direction")

    def play(actions):
        return jax.lax.scan(
            lambda state, action: env.step(key(), state, action), env.reset(key())[0], actions
        )[1]

    steps = jax.jit(jax.vmap(play))(np.int32([[0] * 101, [2, 2, 1, 2, 2] + [0] * 96]))
    assert np.argmax(steps.truncated[0]) + 1 == last_step
    assert not steps.terminated[0].any()
    assert steps.reward[1, 4] == np.float32(1 - 0.9 * 5 / 100)


def test_the_views_are_parts_of_the_originals_dicts():
    names = ["partial", "full", "image", "full_image", "direction", "mission"]
    env = jaxenv.make("MiniGrid-DistShift1-v0", view=names)
    obs = jax.jit(env.reset)(key())[1].obs
    rest = {name: obs[name] for name in ("direction", "mission")}
    jax.tree.map(assert_array_equal, obs["partial"], {"image": obs["image"], **rest})
    jax.tree.map(assert_array_equal, obs["full"], {"image": obs["full_image"], **rest})
    assert jaxenv.make("MiniGrid-DistShift1-v0").observation_space == env.observation_space["partial"]


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("Empty-5x5", {"agent_start_pos": (4, 1)}, r"within the outer wall, from \(1, 1\) to \(3, 3\)"),
        ("Empty-5x5", {"agent_start_pos": 3}, "must be two ints"),
        ("Empty-5x5", {"size": 33}, "at most 32"),
        ("Empty-5x5", {"agent_view_size": 9}, "one of 3, 5, 7"),
        ("FourRooms", {"goal_pos": [0, 5]}, "goal_pos must lie within"),
        ("LavaCrossingS9N1", {"size": 8}, "size must be odd"),
        ("LavaCrossingS9N1", {"num_crossings": 7}, "at most size - 3, which is 6"),
        ("DistShift1", {"strip2_row": 6}, "at most height - 2"),
        ("KeyCorridorS6R3", {"room_size": 11, "num_rows": 4}, "41 cells high"),
        ("Fetch-5x5-N2", {"numObjs": 9}, "leaves 8 cells"),
        ("MemoryS7", {"size": 8}, "size must be odd"),
        ("TextMap", {"mission": ""}, "mission is empty"),
    ],
)
def test_a_bad_parameter_is_refused_by_name(name, params, message):
    with pytest.raises((TypeError, ValueError), match=message):
        jaxenv.make(f"MiniGrid-{name}-v0", **params)


@pytest.mark.deep
def test_the_benchmark_compares_with_the_faster_peer():
    options = ["--tasks", "MiniGrid-Empty-8x8-v0", "--lanes", "8", "--total-steps", "256"]
    printed = subprocess.check_output(
        [sys.executable, "-m", "benchmarks.grid_worlds", *options], cwd=ROOT, text=True
    )
    [row] = [line.split("|")[2:-1] for line in printed.splitlines() if "-v0 |" in line]
    own, xminigrid, navix, ratio, _ = map(float, row)
    assert ratio == pytest.approx(own / max(xminigrid, navix), rel=0.02, abs=0.06)
