"""A user's own environments of several agents, whose every value can be worked out by hand."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import jaxenv
from jaxenv import Outcome, spaces

BENCHMARKS = "smax/3m-v0", "overcooked/cramped_room-v2", "rware-tiny-2ag-v2", "Foraging-8x8-2p-2f-coop-v3"


class RaceState(NamedTuple):
    time: jax.Array
    tag: jax.Array  # random, so that it tells episodes apart


class Race(jaxenv.Env):
    """Agent i has i + 2 actions, earns its action, and drops out after i + 1 steps. It has no names."""

    observation_space = spaces.Dict(
        observation=spaces.Box(0, 9, (3, 3)), action_mask=spaces.Box(0, 1, (3, 4), bool)
    )
    action_space = spaces.MultiDiscrete([2, 3, 4])
    reward_space = spaces.Box(0, 3, (3,))

    def initial(self, key):
        return RaceState(jnp.int32(0), jaxenv.random.uniform(key))

    def transition(self, key, state, action):
        state = state._replace(time=state.time + 1)
        return state, Outcome(action, state.time == 3, info={"alive": np.arange(3) >= state.time})

    def observe(self, state):
        seen = jnp.stack([jnp.arange(3.0), jnp.full(3, state.time), jnp.full(3, state.tag)], axis=1)
        return {"observation": seen, "action_mask": ~np.tri(3, 4, -1, bool) & np.tri(3, 4, 1, bool)}

    def info(self, state):
        return {"time": state.time}


class Chat(Race):
    """Two teams without names. The cats are paid the length of their words, and observe texts."""

    observation_space = spaces.Dict(cat=spaces.Text(4).expand(2), dog=spaces.Discrete(9, shape=(1,)))
    action_space = spaces.Dict(cat=spaces.Text(4).expand(2), dog=spaces.MultiBinary(1))
    reward_space = spaces.Dict(cat=spaces.Box(0, 4, (2,)), dog=spaces.Box(0, 1, (1,)))

    def transition(self, key, state, action):
        state = state._replace(time=state.time + 1)
        return state, Outcome({"cat": action["cat"].length, "dog": action["dog"]}, state.time == 3)

    def observe(self, state):
        return {"cat": self.observation_space["cat"].encode(["mew", "purr"]), "dog": state.time[None]}

    def info(self, state):
        return {"alive": {"cat": np.ones(2, bool), "dog": state.time[None] == 1}}


class Knockout(Race):
    """Three players without `observe_as` move in turn, and earn 1 a move. Player 0 is out after its first."""

    observation_space = spaces.Dict(
        observation=spaces.Box(1, 3, (2,)),
        action_mask=spaces.Box(0, 1, (2,), bool),
        current_player=spaces.Discrete(3),
    )
    action_space = spaces.Discrete(2)

    def transition(self, key, state, action):
        return state._replace(time=state.time + 1), Outcome(np.arange(3) == state.time, state.time == 2)

    def observe(self, state):
        player = jnp.minimum(state.time, 2)
        secret = jnp.full(2, 1.5 + player / 2, jnp.float32)
        return {"observation": secret, "action_mask": np.ones(2, bool), "current_player": player}

    def info(self, state):
        return {"alive": jnp.array([state.time == 0, True, True])}
