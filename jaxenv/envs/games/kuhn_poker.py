"""The smallest poker: a jack, a queen and a king, one card each, an ante of 1 and at most one bet of 1.

Observation: OpenSpiel's information state, as 11 bools: the viewer's seat (2) and card (3), then pass and bet
    for each of three moves (6). The opponent's card never shows, not even at the end.
Actions: Pass 0, which checks or folds, and bet 1, which bets or calls. Both are always legal.
Reward: The winner takes the loser's stake, 1 or 2.
End: A fold, or a showdown after two passes or two bets, which the higher card wins.
Picture: Both cards, with player 0 on the left. Under each are a white line for the turn and the stake.
Reference: OpenSpiel 2.0.2's `kuhn_poker`.
Differences: None in the rules. The deal is part of the reset.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxenv import spaces
from jaxenv.envs._draws import draw_below
from jaxenv.envs._game import TwoPlayerGame
from jaxenv.envs.games import _poker, _positions
from jaxenv.validate import require, require_among, require_within

_BET = 1
_BETS_OF_SEAT = (0b100010, 0b001000)
# Every course of a game, in passes and bets.
_OPEN, _CLOSED = ("", "p", "b", "pb"), ("pp", "bp", "bb", "pbp", "pbb")
_COURSES = {_poker.record_of(course, "pb"): course for course in _OPEN + _CLOSED}


class KuhnPokerState(NamedTuple):
    card_0: Array  # int32 (): player 0's card: jack 0, queen 1 or king 2
    card_1: Array  # int32 (): player 1's card
    moves: Array  # uint32 (): bit 2 * n + action, for each move n so far
    player: Array  # int32 (): the seat to move
    over: Array  # bool (): the game has ended


class KuhnPoker(TwoPlayerGame):
    """Kuhn's poker for two."""

    action_space = spaces.Discrete(2)
    action_names = ("pass", "bet")
    perfect_information = False
    render_fps = 1
    _highest_payoff = 2
    _view_shape = (11,)

    def initial(self, key: Array) -> KuhnPokerState:
        deal = draw_below(key, 3 * 2)
        first = deal >> 1
        second = _poker.skipping(deal & 1, first)
        return KuhnPokerState(first, second, jnp.uint32(0), jnp.int32(0), jnp.bool_(False))

    def validate_state(self, state: KuhnPokerState) -> None:
        require_within(state, card_0=(0, 2), card_1=(0, 2))
        require(state.card_0 != state.card_1, "the two cards must differ")
        require_among(state, moves=_COURSES)
        course = _COURSES[int(state.moves)]
        require(state.player == len(course) % 2, "state.player must agree with state.moves")
        _positions.require_over_if(state, course in _CLOSED, "the betting has ended")

    def _allows(self, state: KuhnPokerState, action: Array) -> Array:
        return jnp.bool_(True)

    def _play(self, key: Array, state: KuhnPokerState, action: Array) -> tuple[KuhnPokerState, Array]:
        so_far = jnp.int32(lax.population_count(state.moves))
        faces_bet, bets = state.moves & sum(_BETS_OF_SEAT) != 0, action == _BET
        folds, over = faces_bet & ~bets, faces_bet | (so_far == 1) & ~bets
        is_higher = (state.card_0 > state.card_1) == (state.player == 0)
        gain = jnp.where(is_higher & ~folds, 1, -1) * (1 + action) * over
        moves = state.moves | _poker.bit(2 * so_far + action)
        return state._replace(moves=moves, player=1 - state.player, over=over), gain

    def _view(self, state: KuhnPokerState, player: Array) -> Array:
        card = jnp.where(player == 0, state.card_0, state.card_1)
        return _poker.bools(_poker.bit(player) | _poker.bit(2 + card) | state.moves << 5, 11)

    def _action_mask(self, state: KuhnPokerState) -> Array:
        return jnp.ones(2, bool)

    def render(self, state: KuhnPokerState) -> Array:
        return _poker.table((2 * state.card_0, 2 * state.card_1), stakes(state), state)


def stakes(state: KuhnPokerState) -> list[Array]:
    return [1 + jnp.int32(state.moves & bets != 0) for bets in _BETS_OF_SEAT]
