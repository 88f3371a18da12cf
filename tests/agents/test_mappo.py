"""The centralised critic, the dead, players in turns, and shaping."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.multi_agent_scores import scores
from jaxenv import Outcome, spaces
from jaxenv.agents import MAPPO, PPO, PQN, mappo
from tests.agents.tasks import Quiz, QuizState, small
from tests.agents.test_teams import School
from tests.envs.samples import disagreements
from tests.support import assert_same, deep, key


class Lottery(Quiz):
    """Three agents, who see nothing, earn 1 for naming their index, and a prize that only the state shows."""

    observation_space, action_space = spaces.Discrete(1, shape=3), spaces.Discrete(3, shape=3)
    reward_space, global_state_space = spaces.Box(0, 9, (3,)), spaces.Discrete(3)

    def pay(self, state, action):
        return (action == np.arange(3)) + 4.0 * state.answer

    def observe(self, state):
        return jnp.zeros(3, jnp.int32)

    def observe_globally(self, state):
        return state.answer


@pytest.mark.slow
def test_the_critic_sees_the_state_and_the_agents_their_indices():
    agent = small(MAPPO, Lottery(), normalize_rewards=False, total_steps=16_384)
    state, metrics = agent.train(key())
    assert metrics["value_loss"][-1] < 0.2  # blind to the prize, it could not get below 5
    assert_array_equal(agent.policy(state)(key(), np.zeros((5, 3), np.int32)), np.tile(np.arange(3), (5, 1)))
    nameless = agent.replace(agent_indices=False)
    assert len(set(nameless.policy(nameless.init(key()))(key(), np.zeros(3, np.int32)).tolist())) == 1


@pytest.mark.slow
@pytest.mark.earlier_generator
def test_teams_without_a_global_state_learn_with_memories():
    agent = small(MAPPO, School(), recurrent=True, total_steps=32_768, normalize_observations=True)
    returns = agent.evaluate(agent.train(key())[0], key(1), 64).returns
    assert_array_equal(returns["pupil"], np.ones((64, 2)))
    assert returns["tutor"].mean() > -0.2


def test_ones_own_actor_is_never_shown_the_global_state():
    seen = {}

    class Watcher(nn.Module):
        outputs: int

        @nn.compact
        def __call__(self, obs):
            seen[self.outputs] = set(obs)
            return nn.Dense(self.outputs)(obs["agent_index"][:, None])

    jax.eval_shape(small(MAPPO, Lottery(), network=(Watcher(3), Watcher(1))).init, key())
    assert seen == {3: {"observation", "agent_index"}, 1: {"observation", "agent_index", "global_state"}}
    actor = mappo.Head(spaces.Dict(agent_index=spaces.Discrete(3)), spaces.Discrete(3), (4,))
    half_recurrent = small(MAPPO, Lottery(), network=(actor, Watcher(1)), recurrent=True)
    assert jax.tree.map(np.shape, jax.eval_shape(half_recurrent.train, key())[0].memory) == {
        "actor": (16, 3, 4)
    }
    with pytest.raises(TypeError, match=r"two modules, \(actor, critic\)"):
        small(MAPPO, Lottery(), network=Watcher(3)).init(key())
    with pytest.raises(TypeError, match="Quiz has no global state"):
        small(MAPPO, Quiz()).init(key())


class Haunted(Quiz):
    """Of two agents, the second dies at once. It then sees `ghost`, and could earn much by answering 2."""

    ghost: float = 0.0

    observation_space, action_space = spaces.Box(-9, 9, (2, 1)), spaces.Discrete(3, shape=2)
    reward_space, global_state_space = spaces.Box(0, 9, (2,)), spaces.Discrete(3)

    def transition(self, key, state, action):
        pay = jnp.where(self.info(state)["alive"], 1.0 * (action == 0), 9.0 * (action == 2))
        return state._replace(time=state.time + 1), Outcome(pay, False)

    def observe(self, state):
        return jnp.where(self.info(state)["alive"], 0, self.ghost)[:, None]

    def observe_globally(self, state):
        return state.answer

    def info(self, state):
        return {"alive": jnp.array([True, state.time == 0])}


@pytest.mark.slow
@pytest.mark.parametrize("kind", [PPO, deep(MAPPO)])
def test_nothing_that_the_dead_see_or_do_is_learned_from(kind):
    agent = small(kind, Haunted(), normalize_observations=True, gamma=0.0)
    state = agent.train(key())[0]
    assert_array_equal(agent.policy(state)(key(), np.zeros((2, 1), np.float32)), [0, 0])
    assert_same(agent.replace(env=Haunted(ghost=np.inf)).train(key())[0].params, state.params)


class Secret(Quiz):
    """Player 0 is shown an answer. Then player 1 is asked for it, and then player 0."""

    shares_reward = True
    observation_space = spaces.Dict(observation=spaces.Discrete(6), current_player=spaces.Discrete(2))
    reward_space = spaces.Box(0, 1, (2,))

    def transition(self, key, state, action):
        pay = (state.time > 0) * self.pay(state, action)
        return QuizState(state.answer, state.time + 1), Outcome(jnp.full(2, pay), state.time == 2)

    def observe(self, state):
        return {
            "observation": jnp.where(state.time == 0, state.answer, 2 + state.time),
            "current_player": state.time % 2,
        }


@pytest.mark.slow
@pytest.mark.parametrize("kind", [PPO, deep(PQN)])
def test_players_in_turns_remember_only_what_they_saw_themselves(kind):
    agent = small(kind, Secret(), recurrent=True, total_steps=32_768, gamma=0.0)
    returns = agent.evaluate(agent.train(key())[0], key(1), 600).returns
    assert returns.min() == 1
    assert returns.mean() < 1.8  # with one memory for both it would be 2


class Nudged(Quiz):
    """It pays nothing, but its shaped reward is the quiz's."""

    def transition(self, key, state, action):
        return state, Outcome(0, True, info={"shaped_reward": 1.0 * self.pay(state, action)})


@pytest.mark.slow
def test_a_shaped_reward_is_learned_from_and_fades_and_is_no_part_of_the_return():
    agent = small(PPO, Nudged(), shaping_share=0.5, normalize_rewards=False)
    state, metrics = agent.train(key())
    assert_array_equal(agent.policy(state)(key(), np.arange(3)), np.arange(3))
    assert_array_equal(metrics["episode_return"], 0)
    assert_allclose(metrics["value_loss"][-1], 0, atol=1e-3)
    assert_allclose(agent._network().apply(state.params, jnp.arange(3))[1], 0, atol=0.05)
    with pytest.raises(TypeError, match=r"shaped_reward.*Quiz lacks"):
        small(PPO, Quiz(), shaping_share=0.5).init(key())


@pytest.mark.deep
@pytest.mark.earlier_generator
@pytest.mark.parametrize(
    ("id", "least"),
    [
        ("smax/3m-v0", 80),
        ("overcooked/cramped_room-v2", 8),
        ("Hanabi-v0", 3),
        ("rware-tiny-4ag-v2", 5),
        ("Foraging-8x8-2p-2f-coop-v3", 80),
    ],
)
def test_tuned_settings_reach_their_score_here_and_in_the_original(id, least):
    at_random, here, *there = scores(id, 0, 512)[1]
    assert here.mean() >= least > 3 * at_random.mean()
    assert [name for each in there for name in disagreements({id: here}, {id: each})] == []
