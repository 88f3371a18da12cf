"""Draw cards from an infinite deck, to come closer to 21 than the dealer without going over.

Observation: A tuple of the player's total, the dealer's face-up card from ace 1 to 10, and 1 if the total
    counts an ace as 11, else 0.
Actions: Stick 0, hit 1. Once the player sticks, the dealer draws to 17 or more.
Reward: 1 for a win, 0 for a draw, and -1 for a loss. A natural is 21 from the first two cards. With `sab`,
    the player's natural wins unless the dealer has one too. With `natural` and without `sab`, a win with a
    natural pays 1.5.
End: When the player sticks or goes over 21.
Picture: The dealer's cards are at the top. The chip has the player's total, and turns red over 21 and yellow
    for a natural. An ace lies beside it while one counts as 11.
Reference: Gymnasium's Blackjack-v1, after Example 5.1 of Sutton and Barto.
Differences: The state holds totals, not cards. The dealer's hidden cards are drawn when the player sticks,
    which changes no probability. After the end, a total stops at 31.
"""

import functools
from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv import Outcome, random, spaces, static
from jaxenv.envs._draws import draw_below
from jaxenv.envs._finite import FiniteEnv
from jaxenv.envs.toy_text import _drawing
from jaxenv.envs.toy_text._shared import split_off
from jaxenv.ops import computed_once
from jaxenv.validate import require, require_within

_HIT = 1
_RANKS = 13
_CARD_PROBABILITIES = np.array([1] * 9 + [4]) / _RANKS  # from the ace to the ten
_DEALS = _RANKS**3  # the player's two cards and the dealer's face-up one
# A finished hand's score is its total, or one of these.
_BUST, _NATURAL = 0, 22


class BlackjackState(NamedTuple):
    natural: Array  # bool (): the player holds just an ace and a ten; not observed, so set it with the total
    total: Array  # int32 (): the player's, with a usable ace as 11
    dealer_card: Array  # int32 (): 1 to 10
    usable_ace: Array  # bool (): one of the player's aces counts as 11


class _Chance(NamedTuple):
    card: Array  # int32 (): what a hit draws
    verdict: Array  # int32 (): whether sticking wins (1), draws (0) or loses (-1)


class Blackjack(FiniteEnv):
    """Beat the dealer's hand."""

    _: KW_ONLY
    natural: bool = static(False)  # whether a win with a natural pays 1.5; needs sab=False
    sab: bool = static(True)  # Sutton and Barto's rules: a natural wins unless the dealer has one too

    render_fps = 1
    observation_space = spaces.Tuple((spaces.Discrete(32), spaces.Discrete(11), spaces.Discrete(2)))
    action_space = spaces.Discrete(2)
    action_names = ("stick", "hit")
    _sizes = BlackjackState._make([2, 32, 11, 2])

    def initial(self, key: Array) -> BlackjackState:
        return _deal(draw_below(key, _DEALS))

    def transition(self, key: Array, state: BlackjackState, action: Array) -> tuple[BlackjackState, Outcome]:
        # One draw serves both actions, since a step takes only one of them.
        draw, (win, win_or_draw) = computed_once(random.uniform(key)), self._odds(state)
        verdict = jnp.int32(draw < win) - jnp.int32(draw >= win_or_draw)
        return self._play(state, action, _Chance(_card(jnp.int32(_RANKS * draw)), verdict))

    def observe(self, state: BlackjackState) -> tuple[Array, Array, Array]:
        return state.total, state.dealer_card, jnp.int32(state.usable_ace)

    def validate_state(self, state: BlackjackState) -> None:
        require_within(state, total=(12, 21) if state.usable_ace else (4, 31), dealer_card=(1, 10))
        require(
            not state.natural or (state.total == 21 and state.usable_ace),
            "a natural is 21, with a usable ace",
        )

    def render(self, state: BlackjackState) -> Array:
        return _drawing.card_table(state.total, state.dealer_card, state.usable_ace, state.natural)

    def _play(self, state: BlackjackState, action: Array, chance: _Chance) -> tuple[BlackjackState, Outcome]:
        hits = action == _HIT
        total, usable_ace = _add(state.total, state.usable_ace, jnp.where(hits, chance.card, 0))
        bust = total > 21
        prize = jnp.where(state.natural, 1.5, 1) if self.natural and not self.sab else 1
        reward = jnp.where(hits, -jnp.int32(bust), jnp.where(chance.verdict > 0, prize, chance.verdict))
        after = BlackjackState(state.natural & ~hits, jnp.minimum(total, 31), state.dealer_card, usable_ace)
        return after, Outcome(reward, bust | ~hits)

    def _odds(self, state: BlackjackState) -> tuple[Array, Array]:
        """The probabilities that sticking wins, and that it wins or draws."""
        score = jnp.where(state.total > 21, _BUST, state.total)
        score = jnp.where(state.natural, _NATURAL if self.sab else 21, score)
        odds = jnp.take(_showdown_odds(), state.dealer_card * (_NATURAL + 1) + score, axis=0, mode="clip")
        return odds[0], odds[1]

    def _starts(self) -> tuple[ArrayLike, BlackjackState]:
        return 1, _deal(jnp.arange(_DEALS, dtype=jnp.int32))

    def _chances(self, state: BlackjackState, action: Array) -> tuple[Array, _Chance]:
        win, win_or_draw = self._odds(state)
        verdicts = jnp.pad(jnp.stack([win, win_or_draw - win, 1 - win_or_draw]), (0, 7))
        outcomes = jnp.arange(10, dtype=jnp.int32)
        probability = jnp.where(action == _HIT, _CARD_PROBABILITIES.astype(np.float32), verdicts)
        return probability, _Chance(outcomes + 1, jnp.maximum(1 - outcomes, -1))


def _card(rank: Array) -> Array:
    return jnp.minimum(rank + 1, 10)


def _add(total: Any, usable_ace: Any, card: Any) -> tuple[Any, Any]:
    """A hand with one more card, as arrays or as Python numbers."""
    low = total - 10 * usable_ace + card
    usable_ace = (usable_ace | (card == 1)) & (low <= 11)
    return low + 10 * usable_ace, usable_ace


def _deal(number: Array) -> BlackjackState:
    """One of the equally likely deals."""
    pair, dealers = split_off(number, _RANKS)
    first, second = split_off(pair, _RANKS)
    total, usable_ace = _add(*_add(0, False, _card(first)), _card(second))
    return BlackjackState(total == 21, total, _card(dealers), usable_ace)


@functools.cache
def _dealers_scores(total: int, usable_ace: bool, has_one_card: bool) -> np.ndarray:
    """The probability of each score with which the dealer finishes a hand."""
    scores = np.zeros(_NATURAL + 1)
    for card, probability in enumerate(_CARD_PROBABILITIES, 1):
        new_total, new_ace = _add(total, usable_ace, card)
        if new_total < 17:
            scores += probability * _dealers_scores(new_total, new_ace, False)
        elif new_total == 21 and has_one_card:
            scores[_NATURAL] += probability
        else:
            scores[_BUST if new_total > 21 else new_total] += probability
    return scores


@functools.cache
def _showdown_odds() -> np.ndarray:
    """A row for each face-up card and player's score: the probabilities of a win, and of a win or a draw."""
    dealer = np.stack([_dealers_scores(*_add(0, False, card), True) for card in range(11)])
    at_most = dealer.cumsum(1)
    wins = at_most - dealer
    at_most[:, 21:] = 1  # the dealer's natural only draws with the player's 21
    return np.stack([wins.ravel(), at_most.ravel()], axis=1).astype(np.float32)
