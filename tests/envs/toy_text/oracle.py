"""Gymnasium as the reference: its tables as arrays, and its random decisions made for it."""

import collections
import functools

import gymnasium
import jax
import numpy as np
from gymnasium.envs.toy_text import blackjack
from scipy import stats

import jaxenv

OBLONG = ["SFFHS", "FHFFF", "SFFFG"]
RARE = 1e-4  # the level of each statistical test


def name_of(value):
    return ",".join(value) if isinstance(value, dict) else value


def gymnasiums_tables(id, **params):
    """Probability, next state, reward and termination, each (states, actions, outcomes), padded with 0."""
    table = gymnasium.make(id, **params).unwrapped.P
    width = max(len(outcomes) for row in table.values() for outcomes in row.values())
    padded = [
        [each + [(0, 0, 0, 0)] * (width - len(each)) for each in row.values()] for row in table.values()
    ]
    probability, next_state, reward, terminated = np.moveaxis(np.array(padded, float), -1, 0)
    return probability, next_state.astype(int), reward, terminated.astype(bool)


def best_actions(id, **params):
    probability, next_state, reward, terminated = gymnasiums_tables(id, **params)
    values = np.zeros(len(probability))
    for _ in range(200):
        action_values = (probability * (reward + 0.99 * ~terminated * values[next_state])).sum(-1)
        values = action_values.max(-1)
    return action_values.argmax(-1)


def assert_drawn_from(counts, expected):
    """A chi-squared test of rows of counts, which also refuses any impossible outcome."""
    possible = expected > 0
    assert not counts[~possible].any()
    statistic = ((counts - expected)[possible] ** 2 / expected[possible]).sum()
    freedom = (possible.sum(-1) - 1).sum()
    assert statistic <= (stats.chi2.isf(RARE, freedom) if freedom else 1e-6)


class Decisions(np.random.Generator):
    """A generator for Gymnasium that hands out what it was given: fractions, and cards from the deck."""

    def __init__(self):
        super().__init__(np.random.PCG64(0))
        self.queue = []

    def random(self):
        return self.queue.pop(0)

    def choice(self, options):
        if options is blackjack.deck:
            return self.queue.pop(0)
        return options[0] if isinstance(options[0], str) else options[int(self.random() * len(options))]


def steered(id, **params):
    env = gymnasium.make(id, **params)
    env.unwrapped.np_random = Decisions()
    return env, env.unwrapped.np_random


@functools.cache
def keys_and_draws(count, steps, starts):
    """Raw keys for each step of each episode, the reset first, and what each key draws.

    The draws are two fractions, and a number below `starts`.
    """
    keys = np.random.default_rng(0).integers(2**32, size=(1 + steps, count, 2), dtype=np.uint32)

    def draws(key):
        return *jaxenv.random.uniform(key, (2,)), jaxenv.random.randint(key, (), 0, starts)

    return keys, *jax.device_get(jax.jit(jax.vmap(jax.vmap(draws)))(keys))


def episodes(env, policy, keys):
    """Actions and timesteps, by step and then by episode. Step 0 is the reset."""
    step = jax.jit(jax.vmap(env.step))
    state, timestep = jax.jit(jax.vmap(env.reset))(keys[0])
    played = [(np.zeros(keys.shape[1], np.int32), timestep)]
    for step_keys in keys[1:]:
        action = policy(jax.device_get(timestep.obs)).astype(np.int32)
        state, timestep = step(step_keys, state, action)
        played.append((action, timestep))
    return jax.tree.map(lambda *leaves: np.stack(leaves), *played)


@functools.cache
def dealers_hands(hand):
    """The probability of each kind of hand that the dealer ends with, and cards that lead to it.

    The kinds are (score, is natural), so they sort from a bust to a natural.
    """
    if blackjack.sum_hand(hand) >= 17:
        return {(blackjack.score(hand), blackjack.is_natural(hand)): (1.0, [])}
    kinds = collections.defaultdict(lambda: (0, None))
    for card in blackjack.deck:
        for kind, (probability, cards) in dealers_hands(tuple(sorted((*hand, card)))).items():
            kinds[kind] = kinds[kind][0] + probability / len(blackjack.deck), [card, *cards]
    return dict(sorted(kinds.items()))


def tables_of(id, **params):
    return jax.device_get(jaxenv.make(id, **params).unwrapped.tables())
