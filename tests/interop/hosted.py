"""What the tests of host-side environments share."""

import jax
import numpy as np


def scan(env, state, actions):
    return jax.jit(lambda s, a: jax.lax.scan(lambda s, a: env.step(jax.random.key(0), s, a), s, a))(
        state, actions
    )


def totals(rewards, done):
    """Running episode returns and lengths of time-major steps."""
    returns, lengths = np.zeros(rewards.shape, np.float32), np.zeros(rewards.shape, np.int32)
    for t in range(len(rewards)):
        goes_on = ~done[t - 1] if t else False
        returns[t] = returns[t - 1] * goes_on + rewards[t]
        lengths[t] = lengths[t - 1] * goes_on + 1
    return returns, lengths


def assert_steps_equal(steps, expected):
    """`expected` has the source's (obs, reward, terminated, truncated, final_obs) for each step."""
    obs, reward, terminated, truncated, final_obs = map(np.array, zip(*expected, strict=True))
    assert terminated.any()
    assert truncated.any()
    assert (terminated | truncated).sum() >= 3
    np.testing.assert_array_equal(steps[1:4], (reward.astype(np.float32), terminated, truncated))
    np.testing.assert_array_equal((steps.obs, steps.final_obs), (obs, final_obs))
    stats = steps.info["episode_return"], steps.info["episode_length"]
    np.testing.assert_array_equal(stats, totals(reward.astype(np.float32), terminated | truncated))
