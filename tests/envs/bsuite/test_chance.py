"""Random draws, and the returns and lengths of a random policy, have bsuite's distributions."""

import itertools

import jax
import numpy as np
import pytest
from scipy import stats

from tests.envs.bsuite.support import make, original, play, returns_and_lengths

LEVEL = 1e-3


def first_states(env, count=20_000):
    return jax.device_get(jax.jit(jax.vmap(env.initial))(jax.random.split(jax.random.key(0), count)))


def assert_uniform(values, count):
    assert 0 <= values.min() <= values.max() < count
    assert stats.chisquare(np.bincount(values.ravel(), minlength=count)).pvalue > LEVEL


def assert_fair_and_independent(coins):
    """`coins` has a row of 0 and 1 for each sample."""
    assert set(np.unique(coins)) == {0, 1}
    signs = np.column_stack([np.ones(len(coins)), 2.0 * coins - 1])
    scores = (signs.T @ signs)[np.triu_indices(signs.shape[1], 1)] / np.sqrt(len(coins))
    assert np.abs(scores).max() < stats.norm.isf(LEVEL / 2 / len(scores))


def test_the_ball_falls_from_any_column_alike():
    assert_uniform(first_states(make("Catch", columns=7)).ball_column, 7)


def test_the_bits_to_remember_are_fair_and_independent_of_the_query():
    states = first_states(make("MemoryChain", num_bits=40))
    assert_uniform(states.query, 40)
    bits = np.unpackbits(states.context.view(np.uint8), axis=1, bitorder="little")
    assert not bits[:, 40:].any()
    assert_fair_and_independent(np.column_stack([bits[:, :40], states.query < 20, states.query % 2]))


# With 30 distractors the other two coins just fit in their word, and with 31 they do not.
@pytest.mark.parametrize("distractors", [31, pytest.param(30, marks=pytest.mark.slow)])
def test_every_coin_of_an_umbrella_chain_is_fair_and_independent_also_across_a_reset(distractors):
    played = play(make("UmbrellaChain", chain_length=2, n_distractor=distractors), 4, 8192)
    starts = np.delete(played.obs[::2, :, 0], 2, axis=-1)
    coins = [*starts, *played.final_obs[:, :, 0, 3:], *(played.reward[::2] > 0)]
    assert_fair_and_independent(np.column_stack(coins))


def test_a_pole_starts_hanging_with_four_independent_uniform_offsets():
    x, x_dot, theta, theta_dot, _ = first_states(make("CartpoleSwingup", init_range=0.2))
    offsets = x, x_dot, np.float64(theta) % (2 * np.pi) - np.pi, theta_dot
    for offset in offsets:
        assert stats.kstest(offset, "uniform", (-0.2, 0.4)).pvalue > LEVEL
    for one, other in itertools.combinations(offsets, 2):
        assert stats.pearsonr(one, other).pvalue > LEVEL


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "params", "longest", "episodes"),
    [
        ("Catch", {}, 9, 1000),
        ("DeepSea", {"size": 4, "deterministic": False}, 4, 1000),
        ("MemoryChain", {}, 6, 1000),
        ("UmbrellaChain", {}, 10, 1000),
        ("DiscountingChain", {}, 100, 300),
        ("SimpleBandit", {}, 1, 1000),
        ("CartpoleSwingup", {}, 1001, 60),
    ],
    ids=str,
)
def test_a_random_policy_has_bsuites_returns_and_lengths(name, params, longest, episodes):
    ours = returns_and_lengths(play(make(name, **params), 2 * longest, episodes), 2)
    has_chance = name not in ("DiscountingChain", "SimpleBandit")
    theirs, rng = original(name, **params, **{"seed": 0} if has_chance else {}), np.random.default_rng(0)
    expected = []
    for _ in range(episodes):
        theirs.reset()
        rewards = []
        for action in rng.integers(theirs.action_spec().num_values, size=longest).tolist():
            rewards.append((now := theirs.step(action)).reward)
            if now.last():
                expected.append((sum(rewards), len(rewards)))
                break
    assert len(expected) == episodes
    for own, wanted in zip(ours, np.transpose(expected), strict=True):
        # Rounded, so that equal returns tie in both precisions.
        assert stats.ks_2samp(own.ravel().round(4), wanted.round(4), method="asymp").pvalue > LEVEL
