"""Tasks whose best policy and values are known, and a learner sized for them."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import jaxenv
from jaxenv import Outcome, spaces


def small(kind, env, **settings):
    usual = {"total_steps": 8192, "num_envs": 16, "num_steps": 8}
    usual |= {} if "network" in settings else {"hidden_sizes": (16,)}
    usual |= {} if "optimizer" in settings else {"learning_rate": 1e-2}
    if hasattr(kind, "buffer_size"):
        usual |= {
            "buffer_size": 2048,
            "batch_size": 32,
            "gradient_steps": 8,
            "learning_starts": 128,
            "tau": 0.1,
        }
    else:
        usual |= {"num_minibatches": 2, "normalize_observations": False}
    return kind(env, **usual | settings)


class QuizState(NamedTuple):
    answer: jax.Array
    time: jax.Array


class Quiz(jaxenv.Env):
    """Shows one of three answers, and pays 1 for giving it."""

    observation_space = spaces.Discrete(3)
    action_space = spaces.Discrete(3)
    max_episode_steps = 5

    def initial(self, key):
        return QuizState(jaxenv.random.randint(key, (), 0, 3), 0)

    def transition(self, key, state, action):
        return state, Outcome(self.pay(state, action), True)

    def pay(self, state, action):
        return action == state.answer

    def observe(self, state):
        return state.answer


class MaskedQuiz(Quiz):
    """The action after the answer is illegal, and would pay far more."""

    observation_space = spaces.Dict(observation=spaces.Discrete(3), action_mask=spaces.Box(0, 1, (3,), bool))

    def pay(self, state, action):
        return super().pay(state, action) + 1000 * (action == (state.answer + 1) % 3)

    def observe(self, state):
        return {"observation": state.answer, "action_mask": jnp.arange(3) != (state.answer + 1) % 3}


class DelayedQuiz(Quiz):
    """Shows the answer first, and asks for it two steps later."""

    observation_space = spaces.Discrete(4)

    def transition(self, key, state, action):
        asked = state.time == 2
        return state._replace(time=state.time + 1), Outcome(asked * self.pay(state, action), asked)

    def observe(self, state):
        return jnp.where(state.time == 0, state.answer, 3)


class PictureQuiz(Quiz):
    """Lights the row of a picture whose number is the answer."""

    shape: tuple = jaxenv.static((5, 5, 2))

    observation_space = property(lambda self: spaces.Box(0, 255, self.shape, np.uint8))

    def observe(self, state):
        return self.observation_space.zeros().at[state.answer].set(255)


class DialQuiz(Quiz):
    """Wants 10, 15 or 20 on one dial, whose ends they span, and the answer itself on an unbounded one."""

    action_space = spaces.Box([10, -np.inf], [20, np.inf])

    def pay(self, state, action):
        return 1 - abs(action[0] - 10 - 5 * state.answer) / 5 - abs(action[1] - state.answer)


class BoundedDialQuiz(DialQuiz):
    action_space = spaces.Box([5, -1], [25, 3])


class TwoPartQuiz(Quiz):
    action_space = spaces.MultiDiscrete([3, 2])
    clips_actions = False

    def pay(self, state, action):
        return (action[0] == state.answer) * (action[1] == 1) + 1000 * (action[1] > 1)


class MaskedTwoPartQuiz(TwoPartQuiz):
    """The second part's only legal choice is the one that earns nothing."""

    observation_space = spaces.Dict(
        observation=spaces.Discrete(3),
        action_mask=spaces.Tuple([spaces.Box(0, 1, (n,), bool) for n in (3, 2)]),
    )

    def observe(self, state):
        return {"observation": state.answer, "action_mask": (jnp.ones(3, bool), jnp.array([True, False]))}


class Spring(Quiz):
    """Pays nothing for the first step and 1 for each later one, for ever, but is cut off after two."""

    observation_space = spaces.Discrete(2)
    max_episode_steps = 2

    def transition(self, key, state, action):
        return state._replace(time=state.time + 1), Outcome(state.time > 0, False)

    def observe(self, state):
        return jnp.minimum(state.time, 1)
