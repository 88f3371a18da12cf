"""The episodes that the pictures of the bsuite tasks show."""

import jax.numpy as jnp
import numpy as np

import jaxenv


def chase(obs, step):
    """Moves the paddle towards the ball."""
    ball, paddle = np.argwhere(obs)[[0, -1], 1]
    return 1 + np.sign(ball - paddle)


def dive(env):
    """Goes right, which is the only move that has a reward or a cost."""
    rewards = np.asarray(env.unwrapped.tables().expected_reward())
    return lambda obs, step: np.abs(rewards[np.argmax(obs)]).argmax()


def swing_up(obs, step):
    """Pumps in the energy of the upright position, and then balances there."""
    x, x_dot, (sin, cos, speed) = 3 * obs[0, 0], 3 * obs[0, 1], obs[0, 2:5]
    lacking = 14.7 * (1 - cos) - speed**2 / 2
    pump = -0.8 * lacking * jnp.sign(speed * cos) - 3.8 * x - 2.7 * x_dot
    force = jnp.where(cos > 0.85, 3 * x + 4 * x_dot + 45 * sin + 11 * speed, pump)
    return 1 + jnp.int32(force > 3.1) - jnp.int32(force < -3.1)


def always(action):
    return lambda obs, step: jnp.int32(action)


def scenes():
    def make(name, **params):
        return jaxenv.make(f"bsuite/{name}-v0", **params)

    sea = make("DeepSea")
    return [
        ("catch", make("Catch"), chase, 1, 9, 4),
        ("deep-sea", sea, dive(sea), 0, 10, 3),
        ("memory-chain", make("MemoryChain", memory_length=8, num_bits=6), always(1), 0, 9, 1),
        ("umbrella-chain", make("UmbrellaChain", n_distractor=8), always(1), 0, 10, 3),
        ("discounting-chain", make("DiscountingChain", mapping_seed=4), always(4), 0, 100, 15),
        ("simple-bandit", make("SimpleBandit"), always(1), 0, 1, 2),
        ("cartpole-swingup", make("CartpoleSwingup", timescale=0.02, max_time=2.97), swing_up, 0, 149, 0),
    ]
