import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from jaxenv import spaces
from jaxenv.wrappers import Batch, RepeatAction
from tests.support import Clock, assert_same, key


def lanes_of(num_envs, some_key):
    """Twelve steps of the lanes in row-major order."""
    env = jaxenv.make_vec(Clock(), num_envs)

    def body(state, key):
        return env.step(key, state, env.action_space.zeros())

    run = jax.jit(lambda key: jax.lax.scan(body, env.reset(key)[0], jax.random.split(key, 12))[1])
    axes = 1 + len(env.batch_shape)
    return jax.tree.map(lambda leaf: leaf.reshape(12, -1, *leaf.shape[axes:]), jax.device_get(run(some_key)))


@pytest.mark.slow
def test_a_lane_is_the_same_in_a_batch_of_any_size_or_shape():
    wide = lanes_of(50, key())
    for num_envs, count in [(1, 1), ((2, 3), 6), ([2, 1, 2], 4)]:
        assert_same(lanes_of(num_envs, key()), jax.tree.map(lambda leaf, count=count: leaf[:, :count], wide))


def test_both_kinds_of_key_give_the_same_episodes():
    assert_same(lanes_of(3, jax.random.PRNGKey(7)), lanes_of(3, key(7)))


def test_other_key_implementations_give_distinct_lanes():
    tags = lanes_of(8, jax.random.key(0, impl="rbg")).obs[0, :, 2]
    assert len(np.unique(tags)) == 8


def test_batches_within_batches_draw_independently():
    inner = jaxenv.make_vec(Clock(), 8)

    class Nest(jaxenv.Env):
        observation_space, action_space = inner.observation_space, inner.action_space

        def initial(self, key):
            return (inner.reset(key)[0],)

        def transition(self, key, state, action):
            return (inner.step(key, state[0], action)[0],), jaxenv.Outcome(0, False)

        def observe(self, state):
            return jnp.tile(jaxenv.innermost_state(state[0]).tag, 2)

    obs = jaxenv.rollout(jaxenv.make_vec(Nest(), 64), None, key(), 5, keep=["obs"]).trajectory.obs
    # Every clock has restarted by the last step, and none shares a draw with another, or with its own start.
    assert len(np.unique(np.asarray(obs)[[0, -1]].reshape(-1, 4), axis=0)) == 2 * 64 * 8


def test_with_rbg_keys_a_repeated_action_never_undoes_an_episodes_end():
    env = jaxenv.make_vec(RepeatAction(jaxenv.make("FrozenLake-v1", desc=["SG"]), 4), 200)
    steps = jaxenv.rollout(env, None, jax.random.key(0, impl="rbg"), 10).trajectory
    assert steps.reward.sum() > 100
    assert_array_equal(steps.reward, steps.terminated)


def test_an_action_reaches_its_own_lane_only():
    env = jaxenv.make_vec(Clock(), (2, 3))
    actions = jnp.array([[0, 1, 2], [2, 2, 0]])
    assert_array_equal(
        jax.jit(env.step)(key(), jax.jit(env.reset)(key())[0], actions)[1].reward, 0.5 + actions
    )


def test_spaces_carry_the_batch_shape():
    env = jaxenv.make_vec(Clock(), (2, 3))
    assert env.observation_space == spaces.Box(0, np.inf, (2, 3, 4))
    assert env.action_space == spaces.Discrete(3, shape=(2, 3))
    assert env.reward_space.shape == (2, 3)
    assert env.single_observation_space == Clock.observation_space
    assert env.single_action_space == Clock.action_space


def test_a_batch_without_auto_reset_waits_for_reset_where():
    env = Batch(Clock(longest=1), 2)
    state, timestep = env.step(key(), env.reset(key())[0], [0, 0])
    assert timestep.terminated.all()
    assert timestep.obs[:, 0].tolist() == [1, 1]
    assert env.reset_where(key(), state, [False, True])[1].obs[:, 0].tolist() == [1, 0]


def test_a_batch_beyond_memory_is_refused():
    class Large(Clock):
        def observe(self, state):
            return jnp.zeros(2**20)

    with pytest.raises(MemoryError, match=r"1,048,576 lanes needs 8.0 TiB"):
        jaxenv.make_vec(Large(), 2**20).reset(key())


def test_a_held_environments_automatic_reset_draws_apart_from_its_holders():
    held = jaxenv.wrappers.AutoReset(jaxenv.wrappers.TimeLimit(Clock(), 1))

    class Holder(jaxenv.Env):
        observation_space, action_space = Clock.observation_space, Clock.action_space

        def initial(self, key):
            return {"held": held.reset(key)[0]}

        def transition(self, key, state, action):
            return {"held": held.step(key, state["held"], action)[0]}, jaxenv.Outcome(0.0, True)

        def observe(self, state):
            return held.env.observe(state["held"])

    env = jaxenv.wrappers.AutoReset(Holder())
    timestep = jax.jit(lambda key: env.step(key, env.reset(key)[0], 0)[1])(key())
    assert (timestep.obs[2:] != timestep.final_obs[2:]).all()  # the tags of the two new starts
