"""For the adapters to TorchRL, dm_env and EnvPool: clocks with every kind of space, and an oracle."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxenv import Outcome, spaces, wrappers
from tests.support import Clock, ClockState, key

WORD, PARITY = spaces.Text(12), spaces.NamedDiscrete(["even", "odd"])
EVENT = spaces.NamedDiscrete(["none", "tick", "ring"])
SEQUENCE = spaces.Sequence(spaces.Box(1, 9, ()), 8)  # its padding lies outside its elements' bounds
GRAPH = spaces.Graph(PARITY, None, 8, 3)


def word(time, horizon):
    return f"{int(time)} ö{'f' * int(horizon)}"


class TalkingClock(Clock):
    """Says its time and horizon in words, in `obs` and in `info`."""

    observation_space = spaces.Dict(clock=Clock.observation_space, word=WORD, parity=PARITY)
    info_space = spaces.Dict(said=WORD, event=EVENT)

    def transition(self, key, state, action):
        state, outcome = super().transition(key, state, action)
        return state, outcome._replace(info={"event": 1 + outcome.terminated.astype(jnp.int32)})

    def observe(self, state):
        return {"clock": super().observe(state), "word": self.info(state)["said"], "parity": state.time % 2}

    def info(self, state):
        letters = jnp.array(list(word(0, 6).encode()), jnp.uint8).at[0].add(state.time.astype(jnp.uint8))
        return super().info(state) | {"said": WORD.pad(letters, 4 + state.horizon)}

    def render(self, state):
        return jnp.full((2, 5, 3), state.time, jnp.uint8)


class Menagerie(Clock):
    """Observes every kind of space, and takes every kind of action. It earns what its action adds up to."""

    observation_space = spaces.Dict(
        pair=spaces.Tuple([spaces.Discrete(9), spaces.MultiBinary(2)]),
        dials=spaces.MultiDiscrete([9, 7]),
        open=spaces.Box(-np.inf, np.inf, ()),
        flag=spaces.Box(False, True, (), bool),
        word=WORD,
        parities=PARITY.expand(2),
        sequence=SEQUENCE,
        graph=GRAPH,
    )
    action_space = spaces.Dict(
        pair=spaces.Tuple([PARITY, spaces.Box(1, np.inf, (2,))]),
        dials=spaces.MultiDiscrete([2, 3]),
        word=WORD,
        sequence=spaces.Sequence(spaces.Discrete(4), 3),
    )

    def transition(self, key, state, action):
        state, outcome = super().transition(key, state, 0)
        parts = *action["pair"], action["dials"], action["word"].length, action["sequence"].values
        return state, Outcome(sum(part.sum() for part in parts), outcome.terminated)

    def observe(self, state):
        time, both = state.time, jnp.stack([state.time, state.horizon])
        ends = jnp.zeros(1, jnp.int32)
        return {
            "pair": (time, (both % 2).astype(jnp.int8)),
            "dials": both,
            "open": -state.tag[0],
            "flag": time > 0,
            "word": WORD.pad(jnp.full(8, ord("a"), jnp.uint8), time),
            "parities": both % 2,
            "sequence": SEQUENCE.pad(jnp.arange(1.0, 9.0), time),
            "graph": GRAPH.pad(jnp.ones(8, jnp.int32), None, ends, ends, time + 1, 1),
        }


_SOURCE = wrappers.TimeLimit(Clock(), 4)
_start, _step = jax.jit(_SOURCE.reset_to), jax.jit(_SOURCE.step)


def assert_clock_episodes(episodes):
    """Each is a first observation and `(action, obs, reward, terminated, truncated)`s. Gives the returns."""
    returns = []
    for first, *steps in episodes:
        state, timestep = _start(key(), ClockState(np.int32(0), np.int32(first[1]), np.asarray(first[2:])))
        np.testing.assert_array_equal(first, timestep.obs, strict=True)
        returns.append(0.0)
        for action, obs, *outcome in steps:
            assert not timestep.done
            state, timestep = _step(key(), state, np.int32(action))
            np.testing.assert_array_equal(obs, timestep.obs, strict=True)
            assert outcome == [timestep.reward, timestep.terminated, timestep.truncated][: len(outcome)]
            returns[-1] += float(timestep.reward)
        assert timestep.done
    assert len({float(first[2]) for first, *_ in episodes}) == len(episodes) >= 3
    assert {bool(episode[-1][3]) for episode in episodes} == {False, True}
    assert returns == [sum(step[2] for step in steps) for _, *steps in episodes]
    return returns
