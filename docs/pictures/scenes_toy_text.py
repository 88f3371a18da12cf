"""The episodes that `make.py` draws for the toy-text tasks."""

import jax.numpy as jnp

import jaxenv


def follow(moves, letters):
    """Plays `moves`, where `letters` names the actions in order."""
    return lambda obs, step: jnp.int32(letters.index(moves[step]))


def best_policy(env):
    tables = env.unwrapped.tables()
    values = jnp.zeros_like(tables.initial)
    for _ in range(30):
        values = tables.action_values(values).max(-1)
    actions = tables.action_values(values).argmax(-1)
    return lambda obs, step: actions[obs]


def hit_below_18(obs, step):
    return jnp.int32(obs[0] < 18)


def scenes():
    """Each picture's name, environment, policy, seed, most steps, and frames to hold the last state for."""
    taxi, lake = jaxenv.make("Taxi-v4"), jaxenv.make("FrozenLake-v1", is_slippery=False)
    fall_then_cross = "URRRD" + "U" + "R" * 11 + "D"
    return [
        ("frozen-lake", lake, follow("DDRDRR", "LDRU"), 0, 6, 3),
        ("cliff-walking", jaxenv.make("CliffWalking-v1"), follow(fall_then_cross, "URDL"), 0, 18, 3),
        ("taxi", taxi, best_policy(taxi), 4, 30, 4),
        ("blackjack", jaxenv.make("Blackjack-v1"), hit_below_18, 1000, 10, 1),
    ]
