"""Mazes beside jaxued's: steps, shortest paths, and the distributions of levels and of edits."""

import functools
import importlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from tests.envs.minigrid.test_levels import SIGNIFICANCE, p_value
from tests.support import assert_same, key
from tests.test_benchmarks import printed_rows

pytestmark = pytest.mark.slow

LEFT, RIGHT, FORWARD = range(3)
SAMPLES = 10_000


@pytest.fixture
def jaxued(monkeypatch):
    monkeypatch.setattr(jax, "tree_map", jax.tree.map, raising=False)  # which jax has dropped
    return importlib.import_module("jaxued.environments.maze")


def make(**params):
    return jaxenv.make("MiniGrid-Maze-v0", **params).unwrapped


def converted(maze, level):
    return maze.from_arrays(level.wall_map, level.agent_pos, level.agent_dir, level.goal_pos)


def drawn(function, count, seed=0):
    return jax.device_get(jax.jit(jax.vmap(function))(jax.random.split(key(seed), count)))


@functools.cache
def levels(jaxued, width, height):
    """Open and crowded random levels, and the prefabs if they fit."""
    generators = [jaxued.make_level_generator(height, width, share * width * height // 8) for share in (1, 4)]
    batches = [drawn(generator, 48) for generator in generators]
    if min(width, height) >= 13:
        batches.append(jaxued.Level.load_prefabs(list(jaxued.level.prefabs)).pad_to_shape(width, height))
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *batches)


def their_episode(env, level, key, resolve):
    """250 steps, whose actions are random but for a share `resolve` that follow jaxued's shortest path."""

    def step(state, key):
        keys, attempt = jax.random.split(key), lambda action: env.step(key, state, action)[1]
        tried = jax.vmap(attempt)(np.arange(3))
        distances = jnp.where(tried.terminal, 0, jax.vmap(env.min_steps_to_goal)(tried))
        at_random = jax.random.choice(keys[0], np.array([*range(7), *[FORWARD] * 4]))
        action = jnp.where(jax.random.uniform(keys[1]) < resolve, distances.argmin(), at_random)
        obs, state, reward, done, _ = env.step(key, state, action)
        return state, (action, obs, reward, done, state.agent_pos)

    obs, state = env.reset_to_level(key, level)
    return obs, jax.lax.scan(step, state, jax.random.split(key, 250))[1]


@pytest.mark.parametrize(
    ("width", "height", "view_size", "view"),
    [(13, 13, 5, "image"), (6, 4, 3, "image"), (32, 5, 7, "image"), (7, 5, 5, "full_image")],
)
def test_observations_rewards_and_ends_are_jaxueds(jaxued, width, height, view_size, view):
    sizes = {"max_width": width, "max_height": height, "agent_view_size": view_size}
    theirs, given = jaxued.MazeSolved(**sizes, fully_obs=view == "full_image"), levels(jaxued, width, height)
    count = len(given.agent_dir)
    resolve = np.resize(np.float32([1, 0.5, 0]), count)
    play = jax.jit(jax.vmap(functools.partial(their_episode, theirs)))
    first, (actions, obs, rewards, done, positions) = jax.device_get(
        play(given, jax.random.split(key(), count), resolve)
    )

    maze = make(**sizes, view=[view, "direction"])

    def our_episode(level, actions):
        def step(state, action):
            state, timestep = maze.step(key(), state, action)
            return state, (timestep, jnp.stack([state.x, state.y]))

        return maze.observe(level), jax.lax.scan(step, level, actions)[1]

    own_first, (steps, own_positions) = jax.device_get(
        jax.jit(jax.vmap(our_episode))(converted(maze, given), actions)
    )
    in_their_order = (lambda image: image.swapaxes(-2, -3)) if view == "full_image" else (lambda image: image)
    live = done.cumsum(1) - done == 0
    assert_array_equal(in_their_order(own_first[view]), first.image, strict=True)
    assert_array_equal(in_their_order(steps.obs[view])[live], obs.image[live], strict=True)
    assert_array_equal(steps.obs["direction"][live], obs.agent_dir[live])
    assert_array_equal(own_positions[live], positions[live])
    assert_array_equal(steps.done[live], done[live])
    assert_array_equal(steps.terminated[live], rewards[live] > 0)
    # jaxued rounds three times on the way to a number below 1, and we round once.
    assert_allclose(steps.reward[live], rewards[live], rtol=0, atol=2**-23)
    assert steps.terminated[live].sum() > count / 3
    assert steps.truncated[live].any()


@pytest.mark.parametrize(("width", "height"), [(13, 13), (32, 5)])
def test_shortest_paths_are_jaxueds(jaxued, width, height):
    theirs, given = jaxued.MazeSolved(height, width), levels(jaxued, width, height)
    solve = jax.vmap(lambda level: theirs.min_steps_to_goal(theirs.init_state_from_level(level)))
    expected, maze = jax.jit(solve)(given), make(max_width=width, max_height=height)
    assert_array_equal(maze.shortest_path(converted(maze, given)), expected, strict=True)
    assert 0 < np.isinf(expected).sum() < len(expected) / 2


def test_the_prefabs_read_as_jaxued_reads_them(jaxued):
    maze, prefabs = make(), jaxued.level.prefabs
    stacked = jaxued.Level.load_prefabs(list(prefabs))
    found = maze.to_arrays(maze.from_text(list(prefabs.values())))
    for name, array in found.items():
        assert_array_equal(array, getattr(stacked, name.replace("walls", "wall_map")))
    for text in prefabs.values():  # some are smaller than the capacity
        assert_same(maze.from_text(text), converted(maze, jaxued.Level.from_str(text)))


def features(walls, agent_pos, agent_dir, goal_pos):
    walls, agent, goal = np.asarray(walls), np.int64(agent_pos), np.int64(goal_pos)
    cells = walls.reshape(len(walls), -1)
    parts = {"agent": agent @ [1, 32], "goal": goal @ [1, 32], "direction": agent_dir, "walls": cells.sum(1)}
    pairs = {f"{a} and {b}": np.int64(parts[a]) * 1024 + parts[b] for a in parts for b in parts if a < b}
    beside = {"pairs across": walls[:, :, 1:] & walls[:, :, :-1], "pairs down": walls[:, 1:] & walls[:, :-1]}
    others = {name: each.sum((1, 2)) for name, each in beside.items()} | {"offset": (agent - goal) @ [1, 64]}
    return parts | pairs | others | {f"cell {index}": cell for index, cell in enumerate(cells.T)}


def differences(maze, states, level):
    ours = features(**jax.device_get(maze.to_arrays(states)))
    theirs = features(level.wall_map, level.agent_pos, level.agent_dir, level.goal_pos)
    return [name for name in ours if p_value(ours[name], theirs[name]) < SIGNIFICANCE / len(ours)]


@pytest.mark.parametrize(("width", "height", "walls"), [(13, 13, 25), (4, 3, 10), (3, 2, 0)])
def test_random_levels_are_distributed_as_jaxueds(jaxued, width, height, walls):
    maze = make(max_width=width, max_height=height, num_walls=None if walls == 25 else walls)
    ours = drawn(maze.initial, SAMPLES)
    assert differences(maze, ours, drawn(jaxued.make_level_generator(height, width, walls), SAMPLES, 1)) == []
    if walls == 25:
        assert "walls" in differences(maze, ours, drawn(jaxued.make_level_generator(13, 13, 26), SAMPLES, 1))


def test_edits_are_distributed_as_jaxueds(jaxued):
    maze, text = make(max_width=5, max_height=4), "..#..\n.>#.#\n..#G.\n#...."
    level, mutator = jaxued.Level.from_str(text), jaxued.make_level_mutator_minimax(6)
    keys = jax.random.split(key(1), 2 * SAMPLES).reshape(2, -1)
    ours = functools.partial(jax.jit(jax.vmap(maze.mutate, (0, None, None))), keys[0], maze.from_text(text))
    theirs = functools.partial(jax.jit(jax.vmap(mutator, (0, None, None))), keys[1], level)
    assert differences(maze, ours(1), theirs(1)) == differences(maze, ours(6), theirs(6)) == []
    assert differences(maze, ours(5), theirs(6))


def test_a_round_of_the_benchmarks_replay_gives_both_sides_the_same_results(jaxued):
    mazes, given = importlib.import_module("benchmarks.mazes"), levels(jaxued, 13, 13)
    rest = (
        np.linspace(2, 3, len(given.width), dtype=np.float32),
        key(),
        jax.random.randint(key(), (256, 64), 0, 3),
    )
    scores, obs = jax.jit(mazes.replay, static_argnums=0)(mazes.ours, converted(mazes.MAZE, given), *rest)
    expected, seen = jax.jit(mazes.replay, static_argnums=0)(mazes.theirs, given, *rest)
    assert_array_equal(obs["image"], seen.image)
    assert_allclose(scores, expected, rtol=0, atol=2**-23)
    assert ((scores > 0) & (scores < 1)).any()


@pytest.mark.deep
def test_the_benchmark_compares_each_kind_of_work():
    rows = printed_rows("mazes", "--lanes", "8", "--levels", "32", "--rounds", "1")
    assert len(rows) == 7
    for own, theirs, ratio in (map(float, row[3:]) for row in rows):
        assert ratio == pytest.approx(own / theirs, rel=0.02, abs=0.06)
