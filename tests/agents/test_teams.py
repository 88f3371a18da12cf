"""Simultaneous agents learn independently, with one network for each team."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from jaxenv import Outcome, spaces
from jaxenv.agents import DQN, PPO, PQN
from jaxenv.agents._teams import Teams, flattened
from tests.agents.tasks import Quiz, QuizState, small
from tests.support import assert_same, deep, key


class Classroom(Quiz):
    """Each pupil is shown an answer of its own. There are as many as `small` has steps in a rollout."""

    observation_space = action_space = spaces.Discrete(3, shape=8)
    reward_space = spaces.Box(0, 1, (8,))

    def initial(self, key):
        return QuizState(jaxenv.random.randint(key, (8,), 0, 3), 0)


class School(Quiz):
    """Two pupils recall their own answers a step later. A tutor turns a dial to the first pupil's."""

    observation_space = spaces.Dict(pupil=spaces.Discrete(4, shape=2), tutor=spaces.Box(0, 2, (1, 1)))
    action_space = spaces.Dict(pupil=spaces.Discrete(3, shape=2), tutor=spaces.Box(0, 2, (1, 1)))
    reward_space = spaces.Dict(pupil=spaces.Box(0, 1, (2,)), tutor=spaces.Box(-2, 0, (1,)))

    def initial(self, key):
        return QuizState(jaxenv.random.randint(key, (2,), 0, 3), 0)

    def transition(self, key, state, action):
        asked = state.time == 1
        pay = {"pupil": self.pay(state, action["pupil"]), "tutor": -abs(action["tutor"][0] - state.answer[0])}
        return state._replace(time=state.time + 1), Outcome(jax.tree.map(lambda x: asked * x, pay), asked)

    def observe(self, state):
        shown = jnp.where(state.time == 0, state.answer, 3)
        return {"pupil": shown, "tutor": jnp.float32(state.answer[:1, None])}


@pytest.mark.slow
@pytest.mark.parametrize("kind", [PPO, PQN, deep(DQN)])
def test_each_agent_learns_from_its_own_reward_with_the_network_of_a_lone_agent(kind):
    agent = small(kind, Classroom())
    state, metrics = agent.train(key())
    assert_array_equal(agent.evaluate(state, key(1), 64).returns, np.ones((64, 8)))
    assert metrics["episode_return"][0] == pytest.approx(1 / 3, abs=0.06)
    alone = jax.eval_shape(small(kind, Quiz()).init, key()).params
    assert jax.tree.map(np.shape, state.params) == jax.tree.map(np.shape, alone)


@pytest.mark.slow
def test_each_team_has_a_network_and_each_agent_a_memory():
    agent = small(PPO, School(), recurrent=True, total_steps=32_768, normalize_observations=True)
    state, metrics = agent.train(key())
    returns = agent.evaluate(state, key(1), 64).returns
    assert_array_equal(returns["pupil"], np.ones((64, 2)))
    assert returns["tutor"].mean() > -0.2  # a constant earns -2/3 at best
    assert jax.tree.map(np.shape, state.memory) == {"pupil": (16, 2, 16), "tutor": (16, 1, 16)}
    by_agent = (2 * metrics["episode_return/pupil"] + metrics["episode_return/tutor"]) / 3
    assert_allclose(metrics["episode_return"], by_agent, atol=1e-5)


@pytest.mark.earlier_generator
@pytest.mark.deep
def test_ippo_beats_random_actions_on_simple_spread():
    agent = PPO.tuned("mpe/SimpleSpread-v4", total_steps=200_000)
    at_random = jaxenv.evaluate(agent.env, None, key(1), 1000).returns.mean()
    assert agent.evaluate(agent.train(key())[0], key(1), 1000).returns.mean() > 0.8 * at_random


@pytest.mark.slow
@pytest.mark.parametrize("id", ["mpe/SimpleSpeakerListener-v4", "KuhnPoker-v0"])
def test_a_policy_flattens_as_the_wrapper_that_it_was_trained_in(id):
    env = jaxenv.make(id)
    env = jaxenv.wrappers.FrameStack(jaxenv.wrappers.AgainstOpponent(env) if "Poker" in id else env, 2)
    raw, flat = (
        jax.jit(jaxenv.make_vec(each, 3).reset)(key())[1].obs
        for each in (env, jaxenv.wrappers.FlattenObservation(env))
    )
    assert_same(Teams.of(env).map(flattened, raw), flat)


class Uneven(Classroom):
    action_space = spaces.MultiDiscrete([3] * 7 + [2])


class Crowded(Classroom):
    observation_space = spaces.Discrete(3, shape=9)


class Essays(Classroom):
    observation_space = spaces.Dict(essay=spaces.Text(4).expand(8))


class Pooled(Classroom):
    agent_axis = True
    reward_space = spaces.Box(0, 8, ())


class Misnamed(School):
    reward_space = spaces.Dict(pupils=spaces.Box(0, 1, (2,)), tutor=spaces.Box(-2, 0, (1,)))


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (Uneven, "have different actions"),
        (Crowded, r"axes, \(8,\), are not in front of every array of the observation_space"),
        (Essays, "cannot take a Text apart"),
        (Pooled, "an entry for each agent, even if shared"),
        (Misnamed, "no dict with the keys of the rewards"),
        (lambda: jaxenv.make("TicTacToe-v0"), "AgainstOpponent"),
    ],
)
def test_agents_that_cannot_share_a_network_are_refused(env, message):
    with pytest.raises(TypeError, match=message):
        PPO(env()).init(key())


def test_a_bit_for_each_agent_is_one_input_and_an_entry_beside_the_teams_is_passed_over():
    # Stored runs have weights of these shapes.
    class Watched(School):
        observation_space = spaces.Dict(
            pupil=spaces.MultiBinary(2), tutor=spaces.Box(0, 2, (1, 1)), state=spaces.Discrete(3)
        )

    teams = Teams.of(Watched()).teams
    assert {name: team.observation_space.flat_size for name, team in teams.items()} == {
        "pupil": 1,
        "tutor": 1,
    }
    with pytest.raises(TypeError, match=r"no agent to give \['state'\] to"):
        jaxenv.interop.to_pettingzoo(Watched())
