"""Playing another library's environment in a plain loop, beside a batch of the same one brought in."""

import jax
import numpy as np

import jaxenv
from jaxenv.ops._threefry import batch_key, lane_key, reset_key
from jaxenv.run._acting import random_action
from tests.support import key

LANES = 3
MASK = np.array([True, False, True])


def assert_close(actual, expected):
    # The two sides are two compiled programs, whose floats may round differently.
    assert jax.tree.structure(actual) == jax.tree.structure(expected)
    for a, b in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        assert np.shape(a) == np.shape(b)
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5)


def play_beside(env, reset, step, num_steps, policy=random_action):
    """The timesteps of `make_vec(env)`, checked against the source's with the same keys and actions.

    `reset(key)` gives the source's `(state, obs)`. `step(key, state, action)` gives its
    `(state, obs, reward, terminated, truncated)`. The last step is followed by a partial reset.
    """
    batch = jaxenv.make_vec(env, LANES)

    def body(carry, keys):
        action = policy(batch, keys[0], carry[1].obs)
        carry = batch.step(keys[1], carry[0], action)
        return carry, (action, carry[1])

    @jax.jit
    def ours(keys):
        first = batch.reset(keys[0, 0])
        (state, _), (actions, steps) = jax.lax.scan(body, first, keys[1:])
        return first[1].obs, actions, steps, batch.reset_where(keys[0, 1], state, MASK)[1]

    keys = jax.random.split(key(), (num_steps + 1, 2))
    first, actions, steps, partly_reset = jax.device_get(ours(keys))
    reset, step, keys = jax.jit(reset), jax.jit(step), _keys_by_lane(keys)
    for lane in range(LANES):
        (state, obs), total, length = reset(keys[lane][0][0][0]), 0, 0
        assert_close(_at(first, lane), obs)
        for time in range(num_steps):
            got, (step_key, next_key) = _at(steps, time, lane), keys[lane][time + 1][1]
            state, obs, reward, terminated, truncated = step(step_key, state, _at(actions, time, lane))
            total, length = total + np.asarray(reward), length + 1
            assert (got.terminated, got.truncated) == (bool(terminated), bool(truncated))
            assert_close((got.final_obs, got.reward), (obs, reward))
            assert_close((got.info["episode_return"], got.info["episode_length"]), (total, length))
            if got.done:
                (state, obs), total, length = reset(next_key), 0, 0
            assert_close(got.obs, obs)
        assert_close(_at(partly_reset.obs, lane), reset(keys[lane][0][1][0])[1] if MASK[lane] else obs)
        assert partly_reset.info["episode_length"][lane] == (0 if MASK[lane] else length)
    assert (steps.done.sum(0) >= 3).all()
    assert env.observation_space.expand(steps.done.shape).contains(steps.final_obs)
    return steps


def assert_both_ends(steps):
    assert (steps.terminated & ~steps.truncated).any()
    assert (steps.truncated & ~steps.terminated).any()


def _keys_by_lane(keys):
    """As PRNGKeys, by lane, step and use: the lane's key, and that of an automatic reset after it."""
    return np.asarray(_derive(keys.ravel())).reshape(LANES, *keys.shape, 2, 2)


@jax.jit
def _derive(keys):
    def pair(lane, key):
        own = lane_key(batch_key(key), lane)
        return jax.random.key_data(jax.numpy.stack([own, reset_key(own, np.uint32(0))]))

    return jax.vmap(jax.vmap(pair, (None, 0)), (0, None))(np.arange(LANES, dtype=np.uint32), keys)


def _at(tree, *index):
    return jax.tree.map(lambda leaf: leaf[index], tree)
