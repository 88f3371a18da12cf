"""Wrappers around observations and actions whose size varies."""

from typing import NamedTuple

import jax
import numpy as np
import pytest

import jaxenv
from jaxenv import spaces, wrappers
from tests.support import assert_same, key

WEB = spaces.Graph(spaces.Box(1, 2, ()), None, 2, 2)
SAID = spaces.Dict(web=WEB, word=spaces.Text(2), loudness=spaces.Box(0, 1, ()), mood=spaces.Discrete(2))


class EchoState(NamedTuple):
    heard: dict


class Echo(jaxenv.Env):
    """Observes its last action."""

    observation_space = action_space = SAID

    def initial(self, key):
        return EchoState(SAID.zeros())

    def transition(self, key, state, action):
        return EchoState(action), jaxenv.Outcome(0, False)

    def observe(self, state):
        return state.heard


def saying(web):
    return {"web": web, "word": spaces.Text(2).encode("é"), "loudness": np.float32(1), "mood": np.int32(1)}


def echoed(env, action):
    return jax.jit(lambda action: env.step(key(), env.reset(key())[0], action)[1].obs)(action)


def test_an_action_is_clipped_to_a_graph_with_zeros_for_padding():
    wild = spaces.GraphValue(np.float32([7, np.nan]), None, np.int32([1, 5]), np.int32([-1, 5]), 1, 1)
    loop = WEB.encode({"nodes": [2], "senders": [0], "receivers": [0]})
    assert_same(echoed(Echo(), saying(wild)), saying(loop))


@pytest.mark.parametrize(
    ("wrap", "recover"),
    [
        (wrappers.FlattenObservation, SAID.unflatten),
        (wrappers.OneHotObservation, lambda obs: obs),
        (
            lambda env: wrappers.PreviousActionObservation(env, flatten=False),
            lambda obs: SAID.unflatten(obs["previous_action"]),
        ),
        (
            lambda env: wrappers.FrameStack(env, 2, padding_type="zero"),
            lambda obs: jax.tree.map(lambda x: x[1], obs),
        ),
        (lambda env: wrappers.NormalizeObservation(wrappers.AutoReset(env)), lambda obs: obs),
    ],
)
def test_graphs_and_text_come_through_a_wrapper_whole(wrap, recover):
    env, said = wrap(Echo()), saying(WEB.encode({"nodes": [1, 2], "senders": [1], "receivers": [0]}))
    obs = echoed(env, said)
    inside, heard = jax.jit(lambda obs: (env.observation_space.contains(obs), recover(obs)))(obs)
    assert inside
    assert_same((heard["web"], heard["word"]), (said["web"], said["word"]))


def test_drawn_bounds_are_widened_inside_sequences_and_graphs_and_in_info():
    def nested(high):
        return spaces.Dict(
            a=spaces.Sequence(spaces.Graph(spaces.Box(0, 1, ()), spaces.Box(0, high, ()), 2, 2), 3)
        )

    class Bounded(Echo):
        high: float = 1.0
        observation_space = info_space = property(lambda self: nested(self.high))

    env = wrappers.DomainRandomization(Bounded(), lambda key: {"high": jax.random.uniform(key)})
    assert env.observation_space == env.info_space == nested(np.inf)
