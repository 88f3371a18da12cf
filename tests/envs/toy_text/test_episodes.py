"""Whole episodes beside Gymnasium's."""

import collections
import inspect

import gymnasium
import jax
import numpy as np
import pytest
from scipy import stats

import jaxenv
from tests.envs.toy_text.oracle import RARE, best_actions, episodes, keys_and_draws, name_of, steered
from tests.support import key


@pytest.mark.parametrize(
    "id", ["FrozenLake-v1", "CliffWalking-v1", "CliffWalkingSlippery-v1", "Taxi-v4", "Blackjack-v1"]
)
def test_spaces_time_limits_and_defaults_are_gymnasiums(id):
    ours, theirs = jaxenv.make(id), gymnasium.make(id)
    assert repr(ours.action_space) == repr(theirs.action_space)
    assert repr(ours.observation_space).replace("((", "(").replace(")))", "))") == repr(
        theirs.observation_space
    )
    assert ours.max_episode_steps == theirs.spec.max_episode_steps
    defaults = inspect.signature(type(theirs.unwrapped)).parameters
    defaults = {name: each.default for name, each in defaults.items() if name != "render_mode"}
    assert inspect.signature(type(ours.unwrapped)).parameters.keys() == defaults.keys()
    assert ours == jaxenv.make(id, **defaults | theirs.spec.kwargs)


@pytest.mark.parametrize(
    ("id", "params", "events"),
    [
        ("FrozenLake-v1", {}, {0, 1, "end"}),
        ("CliffWalking-v1", {}, {-1, -100, "end"}),
        ("CliffWalkingSlippery-v1", {}, {-1, -100, "end"}),
        ("Taxi-v4", {}, {-1, -10, 20, "end", "limit"}),
        pytest.param("Taxi-v4", {"fickle_passenger": True}, {20, "limit", "whim"}, marks=pytest.mark.slow),
        ("Taxi-v4", {"is_rainy": True, "fickle_passenger": True}, {-1, -10, 20, "end", "limit", "whim"}),
    ],
    ids=lambda value: "" if isinstance(value, set) else name_of(value),
)
def test_the_same_random_decisions_give_gymnasiums_episodes(id, params, events):
    env, (theirs, decisions) = jaxenv.make(id, **params), steered(id, **params)
    best, is_taxi, seen = best_actions(id, **params), id == "Taxi-v4", collections.Counter()
    rng = np.random.default_rng(1)

    def policy(obs):  # mostly skilled, but lost where a taxi is bound for the red stand
        errs = (rng.random(obs.shape) < 0.3) | (is_taxi & (obs % 4 == 0))
        return np.where(errs, rng.integers(env.action_space.n, size=obs.shape), best[obs])

    keys, slips, whims, starts = keys_and_draws(100, 200, 300)
    if id == "FrozenLake-v1":  # which counts its turns from the other end
        slips = 1 - slips
    actions, steps = episodes(env, policy, keys)
    for episode in range(100):
        decisions.queue = [(starts[0, episode] + 0.5) / 300, whims[0, episode]]
        obs, info = theirs.reset()
        assert (steps.obs[0, episode], steps.info.keys()) == (obs, info.keys())
        assert not is_taxi or steps.info["action_mask"][0, episode].tolist() == info["action_mask"].tolist()
        for t in ((step, episode) for step in range(1, len(keys))):
            decisions.queue, before = [slips[t], whims[t]], obs
            obs, reward, terminated, truncated, info = theirs.step(int(actions[t]))
            ours = steps.obs[t], steps.reward[t], steps.terminated[t], steps.truncated[t]
            assert ours == (obs, reward, terminated, truncated)
            assert abs(steps.info["prob"][t] - info["prob"]) < 1e-7
            assert not is_taxi or steps.info["action_mask"][t].tolist() == info["action_mask"].tolist()
            seen.update({reward: 1, "end": terminated, "limit": truncated})
            seen["whim"] += is_taxi and obs % 4 != before % 4
            if terminated or truncated:
                break
    assert {event for event, count in seen.items() if count >= 3} >= events


@pytest.mark.slow
@pytest.mark.parametrize(
    ("id", "params", "count"),
    [
        ("FrozenLake-v1", {}, 4000),
        ("CliffWalking-v1", {"max_episode_steps": 300}, 200),
        ("CliffWalkingSlippery-v1", {"max_episode_steps": 300}, 200),
        ("Taxi-v4", {}, 250),
        ("Taxi-v4", {"is_rainy": True, "fickle_passenger": True}, 250),
        ("Blackjack-v1", {}, 6000),
        ("Blackjack-v1", {"natural": True, "sab": False}, 6000),
    ],
    ids=name_of,
)
def test_random_play_has_gymnasiums_returns_and_lengths(id, params, count):
    ours = jaxenv.evaluate(jaxenv.make(id, **params), None, key(), 10 * count, max_steps=300)
    env, rng, theirs = gymnasium.make(id, **params), np.random.default_rng(0), []
    env.reset(seed=0)
    for _ in range(count):
        env.reset()
        rewards = []
        for action in rng.integers(env.action_space.n, size=300).tolist():
            _, reward, terminated, truncated, _ = env.step(action)
            rewards.append(reward)
            if terminated or truncated:
                break
        theirs.append((sum(rewards), len(rewards)))
    for own, expected in zip(jax.device_get(ours[:2]), np.transpose(theirs), strict=True):
        assert stats.ks_2samp(own, expected, method="asymp").pvalue > RARE
        assert abs(own.mean() - expected.mean()) < 4 * own.std() * (1.1 / count) ** 0.5
