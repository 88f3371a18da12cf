"""With simultaneous agents, the wrappers that reshape observations keep the agent axis in front."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from jaxenv import Outcome, spaces, wrappers
from tests.support import Clock, key

SEATS = np.arange(3)


class Trio(Clock):
    """Agent `i` observes the time and `i`. There are as many agents as actions, and as stacked frames."""

    observation_space = spaces.Box(0, 9, (3, 2))
    action_space = spaces.Discrete(3, shape=3)
    reward_space = spaces.Box(0, 0, (3,))

    def transition(self, key, state, action):
        return state._replace(time=state.time + 1), Outcome(self.reward_space.zeros(), False)

    def observe(self, state):
        return jnp.stack([jnp.full(3, state.time), SEATS], 1).astype(jnp.float32)


class Teams(Trio):
    """The trio, each of which may only take the action of its number, and one more agent."""

    masked = spaces.Dict(observation=Trio.observation_space, action_mask=spaces.Box(0, 1, (3, 3), bool))
    observation_space = spaces.Dict(trio=masked, solo=spaces.Discrete(2, shape=1))
    action_space = spaces.Dict(trio=Trio.action_space, solo=spaces.Box(4, 4, (1, 1)))
    reward_space = spaces.Dict(trio=Trio.reward_space, solo=spaces.Box(0, 0, (1,)))

    def observe(self, state):
        trio = {"observation": super().observe(state), "action_mask": np.eye(3, dtype=bool)}
        return {"trio": trio, "solo": np.int32([1])}


def after_a_step(env, action):
    obs = jax.jit(lambda: env.step(key(), env.reset(key())[0], action)[1].obs)()
    assert obs in env.observation_space
    return obs


@pytest.mark.parametrize(
    ("wrap", "of_agent", "of_solo"),
    [
        (lambda env: wrappers.FrameStack(env, 3), lambda i: [[0, i], [0, i], [1, i]], [1, 1, 1]),
        (lambda env: wrappers.FrameStack(env, 2), lambda i: [[0, i], [1, i]], [1, 1]),
        (
            lambda env: wrappers.FlattenObservation(wrappers.FrameStack(env, 3, padding_type="zero")),
            lambda i: [0, 0, 0, i, 1, i],
            [1, 0, 0, 1, 0, 1],
        ),
        (wrappers.TimeAwareObservation, lambda i: [1, i, 1], [0, 1, 1]),
        (wrappers.PreviousActionObservation, lambda i: [1, i, *np.eye(3)[2 - i]], [0, 1, 4]),
    ],
)
def test_each_agent_gets_what_the_wrapper_gives_a_lone_one(wrap, of_agent, of_solo):
    expected = [of_agent(seat) for seat in SEATS]
    assert_array_equal(after_a_step(wrap(Trio()), 2 - SEATS), expected)
    obs = after_a_step(wrap(Teams()), {"trio": 2 - SEATS, "solo": np.float32([[4]])})
    assert_array_equal(obs["trio"]["observation"], expected)
    assert_array_equal(obs["trio"]["action_mask"], np.eye(3))
    assert_array_equal(obs["solo"], [of_solo])


def test_an_observation_that_is_not_by_agent_is_stacked_whole():
    class Lone(Trio):
        agent_axis = False

    pooled = wrappers.TransformObservation(Trio(), lambda obs: obs.max(0), spaces.Box(0, 9, (2,)))
    assert wrappers.FrameStack(pooled, 4).observation_space.shape == (4, 2)
    assert wrappers.FrameStack(Lone(), 4).observation_space.shape == (4, 3, 2)


def test_the_random_policy_keeps_to_each_teams_mask():
    actions = jaxenv.rollout(jaxenv.make_vec(Teams(), 3), None, key(), 5).trajectory.action
    assert_array_equal(actions["trio"], np.broadcast_to(SEATS, (5, 3, 3)))


def test_stacked_wrappers_do_not_each_double_the_work_of_finding_the_space():
    reads = []

    class Counted(Trio):
        @property
        def observation_space(self):
            reads.append(None)
            return Trio.observation_space

    def reads_through(depth):
        env = Counted()
        for _ in range(depth):
            env = wrappers.FlattenObservation(env)
        reads.clear()
        assert env.observation_space.shape == (3, 2)
        return len(reads)

    assert reads_through(6) <= 6 * reads_through(1)
