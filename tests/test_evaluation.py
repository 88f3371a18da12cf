import pickle

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.tree_util import Partial
from numpy.testing import assert_array_equal
from scipy import stats

import jaxenv
from jaxenv import evaluate
from tests.support import Clock, Duet, assert_same, compilations, key

UNLIMITED = jaxenv.wrappers.TimeLimit(Clock(), None)


def constant(choice, key, obs):
    return jnp.full(len(obs), choice)


def test_episodes_are_whole_and_short_ones_gain_no_weight():
    returns, lengths, finished = evaluate(UNLIMITED, Partial(constant, 0), key(), 6000, max_steps=6)
    assert finished.shape == (6000,)
    assert finished.all()
    assert_array_equal(returns, lengths * (lengths + 1) / 4)
    assert stats.chisquare(np.bincount(lengths, minlength=7)[1:]).pvalue > 1e-3


def test_each_episodes_last_info_goes_along_through_jit_copies_and_files(tmp_path):
    scores = jax.jit(lambda key: evaluate(Clock(), Partial(constant, 2), key, 200))(key())
    assert_array_equal(scores.info["action"], 2)
    assert_array_equal(scores.info["episode_length"], scores.lengths)
    # Time is left only in the episodes that the limit of 4 cut off.
    assert set(scores.info["time_left"][scores.lengths < 4].tolist()) == {0}
    assert set(scores.info["time_left"][scores.lengths == 4].tolist()) == {0, 1, 2}

    jaxenv.save(path := tmp_path / "scores.npz", scores)
    copies = (
        pickle.loads(pickle.dumps(scores)),
        scores._replace(lengths=scores.lengths),
        jax.device_get(scores),
    )
    for copy in (*copies, jaxenv.load(path), jaxenv.load(path, like=scores)):
        assert (type(copy), len(copy)) == (jaxenv.Evaluation, 3)
        assert_same(copy, scores)


def test_random_cartpole_scores_as_in_gymnasium():
    reference, scores = gymnasium.make("CartPole-v1"), np.zeros(1500)
    reference.action_space.seed(0)
    for episode in range(len(scores)):
        reference.reset(seed=episode)
        done = False
        while not done:
            _, reward, done, *_ = reference.step(reference.action_space.sample())
            scores[episode] += reward
    ours = np.asarray(evaluate(jaxenv.make("CartPole-v1"), None, key(), 20_000).returns)
    assert stats.ttest_ind(ours, scores, equal_var=False).pvalue > 1e-3


def test_unfinished_episodes_are_flagged_and_spoil_a_plain_mean():
    whole, cut = (evaluate(UNLIMITED, None, key(), 100, max_steps=limit) for limit in (6, 3))
    assert_array_equal(cut.finished, whole.lengths <= 3)
    assert_array_equal(cut.lengths, np.minimum(whole.lengths, 3))
    assert_array_equal(cut.returns, np.where(cut.finished, whole.returns, np.nan))
    assert np.isnan(cut.returns.mean())


def test_an_episode_that_reaches_its_time_limit_is_finished():
    result = evaluate(Clock(longest=10**9), None, key(), 5)
    assert result.finished.all()
    assert result.lengths.tolist() == [4] * 5


def test_each_agent_has_a_return():
    result = evaluate(Duet(), None, key(), 5)
    assert_array_equal(result.returns, np.outer(result.lengths, [1, 2]))


def test_a_recurrent_policy_with_extras():
    def alternating(key, obs, carry):
        return carry, 1 - carry, obs

    result = evaluate(Clock(pay=0), alternating, key(), 20, carry=jnp.zeros(20, int), has_aux=True)
    assert_array_equal(result.returns, result.lengths // 2)


def test_new_weights_do_not_recompile_and_evaluate_nests_in_jit():
    env, policies = Clock(pay=0), [Partial(constant, jnp.int32(choice)) for choice in (1, 2)]
    lengths = evaluate(env, policies[0], key(), 7).lengths
    with compilations() as seen:
        result = evaluate(env, policies[1], key(), 7)
    assert not seen
    assert_array_equal(result.returns, 2 * lengths)
    assert_array_equal(jax.jit(lambda policy: evaluate(env, policy, key(), 7))(policies[1]), result)


@pytest.mark.parametrize(
    ("env", "num_episodes", "error", "message"),
    [
        (jaxenv.make_vec(Clock(), 2), 2, TypeError, "unbatched"),
        (UNLIMITED, 2, ValueError, "no time limit, so evaluate needs max_steps"),
        (Clock(), 0, ValueError, "num_episodes must be at least 1"),
    ],
)
def test_bad_arguments_are_named(env, num_episodes, error, message):
    with pytest.raises(error, match=message):
        evaluate(env, None, key(), num_episodes)
