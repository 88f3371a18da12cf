"""The episodes that `make.py` draws for the combinatorial tasks."""

import jax.numpy as jnp

import jaxenv


def best_move(obs, step):
    """Moves the node that gains the most, and stops when none gains."""
    gains = obs["observation"].values["gain"]
    return jnp.int32(jnp.where(gains.max() > 0, gains.argmax(), len(gains)))


def nearest_city(obs, step):
    cities = obs["observation"].values
    here = cities["coordinates"][cities["is_current"].argmax()]
    distances = jnp.linalg.norm(cities["coordinates"] - here, axis=-1)
    return jnp.int32(jnp.where(obs["action_mask"], distances, jnp.inf).argmin())


def scenes():
    """Each picture's name, environment, policy, seed, most steps, and frames to hold the last state for."""
    return [
        ("max-cut", jaxenv.make("MaxCut-v0", min_nodes=16, max_nodes=16, view="nodes"), best_move, 0, 32, 3),
        ("tsp", jaxenv.make("TSP-v0", min_cities=20), nearest_city, 0, 20, 5),
    ]
