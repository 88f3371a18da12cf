"""Evaluations and a callback from inside a compiled run."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from jaxenv.agents import PQN
from tests.agents import tasks
from tests.agents.tasks import small
from tests.support import key


def learner(env=None):
    return small(PQN, env or tasks.Quiz(), total_steps=11 * 128, epsilon_end=1.0)


@pytest.mark.slow
def test_evaluations_score_the_greedy_policy_on_time_and_leave_training_as_it_was():
    seen = []
    _, metrics = learner().train(key(), eval_every=4 * 128 + 5, callback=seen.append, callback_every=3 * 128)
    assert (np.flatnonzero(~np.isnan(metrics["eval_return"])) + 1).tolist() == [4, 8, 11]
    assert (metrics["eval_return"][-1], metrics["eval_length"][-1]) == (1, 1)
    assert metrics["episode_return"].max() < 0.5  # it trains on random actions

    reported = np.array([3, 4, 6, 8, 9, 11]) - 1
    for name, values in metrics.items():
        assert_array_equal([row[name] for row in seen], values[reported])
    for name, values in learner().train(key())[1].items():
        assert_allclose(metrics[name], values, rtol=1e-4)


@pytest.mark.newest_jax
@pytest.mark.slow
def test_under_vmap_the_callback_comes_once_with_every_run_and_another_task_can_be_scored():
    class Generous(tasks.Quiz):
        def pay(self, state, action):
            return 7

    seen = []

    def train(key):
        return learner().train(key, eval_every=10**9, eval_env=Generous(), callback=seen.append)[1]

    metrics = jax.jit(jax.vmap(jax.vmap(train)))(jax.random.split(key(), (2, 3)))
    jax.effects_barrier()
    for name, values in metrics.items():
        assert_array_equal(np.stack([row[name] for row in seen], -1), values)
    assert_array_equal(seen[-1]["eval_return"], np.full((2, 3), 7))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"eval_every": 0}, "eval_every must be a positive int"),
        ({"eval_every": 1, "eval_episodes": None}, "eval_episodes must be a positive int"),
        ({"eval_every": 1, "eval_env": "CartPole-v1"}, "must be an environment"),
        (
            {"eval_every": 1, "eval_env": jaxenv.make("CartPole-v1", max_episode_steps=-1)},
            "needs a time limit",
        ),
        ({"eval_env": tasks.Quiz()}, "eval_env needs eval_every"),
        ({"callback": "print"}, "must be a function"),
        ({"callback_every": 5}, "needs a callback"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        learner().train(key(), **options)
