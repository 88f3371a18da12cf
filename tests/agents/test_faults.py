"""A learner raises on a fault or counts it, and never trains on a stale environment."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxenv import Outcome, faults
from jaxenv.agents import PPO
from jaxenv.faults import Fault, FaultError
from tests.agents.tasks import Quiz, small
from tests.support import key


class Shaky(Quiz):
    """Pays `prize` for any answer. A question whose answer is 0 has the fault `wrong`, and pays far more."""

    wrong: int = 0
    prize: float = 1.0

    def transition(self, key, state, action):
        fault = jnp.where(state.answer == 0, self.wrong, 0)
        return state, Outcome(jnp.where(fault, 100, self.prize), True, fault=fault)


def learner(**params):
    return small(PPO, Shaky(**params), total_steps=256, num_epochs=1, normalize_rewards=False)


def test_diverged_episodes_are_counted_apart_from_the_means():
    _, metrics = learner(wrong=int(Fault.DIVERGED)).train(key())
    assert (metrics["diverged"] > 20).all()
    assert (metrics["episodes"] + metrics["diverged"] == 128).all()
    assert metrics["episode_return"].tolist() == [1, 1]
    assert not metrics["faults"].any()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"wrong": int(Fault.OVERFLOW)}, r"in lane \d+ at step 0, .* capacity"),
        ({"prize": 3e38}, "at step 7, the weights are no longer finite"),
    ],
)
def test_training_raises_on_a_fault(params, message):
    with pytest.raises(FaultError, match=message):
        learner(**params).train(key())


def test_under_vmap_a_fault_is_counted_and_marks_its_own_runs_means():
    wrong = jnp.array([Fault.NONE, Fault.OVERFLOW])
    metrics = jax.vmap(lambda wrong: learner(wrong=wrong).train(key())[1])(wrong)
    assert not metrics["faults"][0].any()
    assert (metrics["faults"][1] > 20).all()
    assert metrics["episode_return"][0].tolist() == [1, 1]
    assert np.isnan(metrics["episode_return"][1]).all()
    assert faults.of(metrics["episode_return"]).tolist() == [[0, 0], [Fault.OVERFLOW] * 2]


def test_a_learner_sees_a_change_in_what_its_environment_reads():
    prizes = [1.0]

    class Generous(Quiz):
        def pay(self, state, action):
            return prizes[-1]

    agent = small(PPO, Generous(), total_steps=128, num_epochs=1, normalize_rewards=False)
    assert agent.train(key())[1]["episode_return"].tolist() == [1]
    prizes.append(-2.0)
    assert agent.train(key())[1]["episode_return"].tolist() == [-2]
