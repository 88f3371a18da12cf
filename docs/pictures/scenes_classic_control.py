"""The episodes that `make.py` draws for the classic control tasks."""

import math

import jax.numpy as jnp

import jaxenv


def patrol(obs, step):
    """Balances CartPole while following a point that sweeps along the track."""
    x, x_dot, theta, theta_dot = obs
    target = min(step / 150, 1) * 1.2 * math.sin(2 * math.pi * step / 300)
    return jnp.int32(0.9 * (x - target) + 0.9 * x_dot + 9 * theta + 1.6 * theta_dot > 0)


def swing_up(obs, step):
    """Pumps in the energy of the upright position, and catches the pendulum there."""
    cos, sin, speed = obs
    lacking = 15 * (1 - cos) - speed**2 / 2
    torque = jnp.where(cos > 0.85, -12 * jnp.arctan2(sin, cos) - 2.5 * speed, lacking * jnp.sign(speed))
    return torque[None]


def pump(obs, step):
    return jnp.where(obs[5] > 0, 2, 0)


def rock(obs, step):
    return jnp.where(obs[1] > 0, 2, 0)


def throttle(obs, step):
    return jnp.where(obs[1:] > 0, 1.0, -1.0)


def scenes():
    return [
        ("cartpole", jaxenv.make("CartPole-v1"), patrol, 0, 500, 0),
        ("pendulum", jaxenv.make("Pendulum-v1"), swing_up, 3, 90, 0),
        ("acrobot", jaxenv.make("Acrobot-v1"), pump, 0, 500, 12),
        ("mountain-car", jaxenv.make("MountainCar-v0"), rock, 0, 200, 20),
        ("mountain-car-continuous", jaxenv.make("MountainCarContinuous-v0"), throttle, 0, 200, 20),
    ]
