"""The tasks beside dm_control's. Those of one domain share a program that steps, and one that starts."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import jaxenv
from benchmarks.locomotion import dm_controls
from jaxenv.envs.dm_control import IDS
from tests.envs.dm_control.original import UNTRAINED, place, played, stacked, state_of
from tests.envs.mujoco.test_parity import MOST_ON_AN_EDGE, TOLERANCE
from tests.support import deep, key, tiered

LANES = 32


def ids(*parts):
    return [id for id in IDS if any(part in id for part in parts)]


SMALL = ids("acrobot", "cartpole", "pendulum", "point_mass", "reacher")
IN_CI = SMALL + ids("cheetah", "hopper", "walker-walk")


def each_of(ids, slow=IN_CI):
    return pytest.mark.parametrize("id", tiered(ids, slow=slow))


def task(id):
    return jaxenv.make(id).unwrapped


@jax.jit
def stepped(env, before, actions):
    def step(before, action):
        state, timestep = env.step(key(), env.state_at(*before), action)
        return (state.qpos, state.qvel, *before[2:]), timestep

    return jax.vmap(step)(before, actions)


@jax.jit
def started(env):
    states = jax.vmap(env.initial)(jax.random.split(key(), 2000))
    target = [states.derived["target"]] if "target" in states.derived else []
    return (states.qpos, states.qvel, *target), jax.vmap(env.observe)(states)


def lanes(tree, which):
    return jax.tree.map(lambda leaf: leaf[which], tree)


def columns(tree):
    return np.column_stack(jax.tree.leaves(tree))


def outcomes(obs, reward):
    """With `touch` in tens of newtons, where the tolerance is that of Gymnasium's contact forces."""
    return columns((obs | {name: np.expm1(obs[name]) / 10 for name in obs.keys() & {"touch"}}, reward))


def misses(ours, theirs):
    """For each row, whether it is outside the tolerance."""
    return ~np.isclose(ours, theirs, **TOLERANCE).all(1)


def is_on_an_edge(id, steps):
    """Whether the original's own step jumps if it starts a micron away, as where a contact just begins."""
    original, rng, (qpos, *rest), rows = dm_controls(id), np.random.default_rng(0), steps.before, []
    original.reset()
    for _ in range(32):
        place(original, qpos + rng.uniform(-1e-6, 1e-6, qpos.shape), *rest)
        step = original.step(steps.action)
        rows.append((dict(step.observation), step.reward))
    return misses(outcomes(*stacked(rows)), outcomes(*lanes((steps.obs, steps.reward), None))).any()


@each_of(IDS)
@pytest.mark.parametrize("player", [*UNTRAINED, deep("trained")])
def test_a_step_matches_the_originals(id, player):
    env, steps = task(id), played(id, player)
    batches = [lanes((steps.before, steps.action), rows) for rows in np.arange(1024).reshape(-1, LANES)]
    parts = jax.device_get([stepped(env, *batch)[1] for batch in batches])
    ours = jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)
    assert jax.tree.map(np.shape, ours.obs) == jax.tree.map(np.shape, steps.obs)
    assert_array_equal(ours.done, steps.done)

    found, expected = outcomes(ours.obs, ours.reward), outcomes(steps.obs, steps.reward)
    missed = np.flatnonzero(misses(found, expected))
    assert len(missed) <= MOST_ON_AN_EDGE
    assert [row for row in missed if not is_on_an_edge(id, lanes(steps, row))] == []


@each_of(IDS)
def test_the_compared_steps_reach_both_ends_of_the_reward(id):
    rewards = np.concatenate([played(id, player).reward for player in UNTRAINED])
    assert (rewards > 0.8).sum() >= 5
    assert (rewards < 0.2).sum() >= 5


def assert_alike_in_distribution(ours, theirs):
    # Rounded, so that a constant is the same in both precisions.
    pvalues = stats.ks_2samp(*(np.float64(each).round(5) for each in (ours, theirs)), method="asymp").pvalue
    assert pvalues.min() > 1e-3 / len(pvalues), pvalues


@each_of(IDS, slow=[id for id in IN_CI if id not in ids("sparse", "hard", "-hop")])
def test_episodes_start_as_the_originals_do(id):
    original, rows = dm_controls(id), []
    for _ in range(1000):
        first = original.reset()
        rows.append((state_of(original), dict(first.observation)))
    ours, theirs = jax.device_get(started(task(id))), stacked(rows)
    assert_alike_in_distribution(columns(ours), columns(theirs))

    seen, touches = [], []
    for lane in range(2000):
        place(original, *lanes(ours[0], lane))
        seen.append(dict(original.task.get_observation(original.physics)))
        touches.append(original.physics.data.ncon > 0)
    assert_allclose(columns(ours[1]), columns(stacked(seen)), **TOLERANCE)
    if id in ids("ball_in_cup", "finger", "humanoid"):
        assert not any(touches)
    if id in ids("hopper"):
        assert ours[1]["touch"].any()


@each_of(ids("cheetah"))
def test_a_drawn_pose_settles_where_the_originals_does(id):
    class Drawn(np.random.RandomState):
        def uniform(self, low, high):
            return next(poses)

    env, rows = task(id), []
    poses = iter(np.asarray(jax.vmap(env._random_pose)(jax.random.split(key(), 2000)))[:, 3:])
    original = dm_controls(id, Drawn())
    for _ in range(200):
        original.reset()
        rows.append(state_of(original))
    errors = np.abs(columns(started(env)[0])[:200] - columns(stacked(rows))).max(1)
    assert np.quantile(errors, 0.9) < 1e-4  # two seconds of contacts magnify a rounding in a few


@each_of(IDS, slow=ids("cartpole-balance-"))
def test_random_episodes_agree_in_length_return_and_liveliness(id):
    env, original, rng = task(id), dm_controls(id), np.random.default_rng(0)
    length = jaxenv.make(id).max_episode_steps
    actions = rng.uniform(-1, 1, (2, length, LANES, *env.action_space.shape)).astype(np.float32)
    ours, theirs = np.zeros((2, LANES, 2))
    state = lanes(jax.device_get(started(env)[0]), slice(LANES))
    for action in actions[0]:
        state, step = jax.device_get(stepped(env, state, action))
        ours += np.c_[step.reward, np.abs(step.obs["velocity"]).mean(1)]
        assert not step.done.any()
    for lane in range(LANES):
        original.reset()
        steps = [original.step(action) for action in actions[1, :, lane]]
        theirs[lane] = np.sum([(s.reward, np.abs(s.observation["velocity"]).mean()) for s in steps], 0)
        assert [step.last() for step in steps] == [False] * (length - 1) + [True]
        assert steps[-1].discount == 1  # a truncation
    assert_alike_in_distribution(ours, theirs)


@each_of(IDS, slow=IDS)
def test_its_actions_and_times_are_the_originals(id):
    env, original = jaxenv.make(id), dm_controls(id)
    assert_array_equal(env.action_space.low, original.action_spec().minimum)
    assert_array_equal(env.action_space.high, original.action_spec().maximum)
    assert env.unwrapped.dt == pytest.approx(original.control_timestep())
    assert env.max_episode_steps == original._step_limit
    assert env.unwrapped.chosen_backend.name == ("mjx" if id in ids("ball_in_cup", "finger") else "rigid")
