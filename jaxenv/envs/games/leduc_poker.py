"""Poker with two jacks, two queens and two kings: one card each, an ante of 1, and two rounds of betting.

A public card is turned up between the rounds. Player 0 opens both. A round has at most two raises, of 2 in
the first and 4 in the second.

Observation: OpenSpiel's information state, as 30 bools: the viewer's seat (2) and card (6), the public card
    once it is up (6), then call and raise for each of four moves in each round (16). A card is
    `2 * rank + suit`. The opponent's card never shows, not even at the end.
Actions: Fold 0, which is legal only against a raise; call 1, which also checks; and raise 2.
Reward: The winner takes the loser's stake, up to 13. An illegal move loses 13.
End: A fold, or the showdown. A pair with the public card wins, then the higher rank; equal ranks draw.
Picture: Every card, with player 0 on the left. Under each hand are a white line for the turn and the stake.
Reference: OpenSpiel 2.0.2's `leduc_poker`.
Differences: None in the rules. All three cards are dealt at the reset, the public one face down.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxenv import spaces
from jaxenv.envs._draws import draw_below
from jaxenv.envs._game import TwoPlayerGame
from jaxenv.envs.games import _poker, _positions
from jaxenv.validate import require, require_within

_FOLD, _CALL, _RAISE = range(3)
# Within a round's 8 bits of `moves`.
_RAISES = 0b10101010
_LATER_CALLS = 0b01010100  # every call but an opening check closes its round
# Every course of a round, in calls and raises. A fold leaves no bit.
_OPEN, _CLOSED = ("", "c", "r", "cr", "rr", "crr"), ("cc", "rc", "crc", "rrc", "crrc")
_COURSES = {_poker.record_of(course, "cr"): course for course in _OPEN + _CLOSED}


class LeducPokerState(NamedTuple):
    card_0: Array  # int32 (): player 0's card, as 2 * rank + suit, with jack 0, queen 1 and king 2
    card_1: Array  # int32 (): player 1's card
    public_card: Array  # int32 (): hidden until the first round is over
    moves: Array  # uint32 (): for move n of round r, bit 8 * r + 2 * n for a call, or the next for a raise
    player: Array  # int32 (): the seat to move
    over: Array  # bool (): the game has ended


class LeducPoker(TwoPlayerGame):
    """Leduc hold'em for two."""

    action_space = spaces.Discrete(3)
    action_names = ("fold", "call", "raise")
    perfect_information = False
    render_fps = 1
    _highest_payoff = 13
    _view_shape = (30,)

    def initial(self, key: Array) -> LeducPokerState:
        deal = draw_below(key, 6 * 5 * 4)
        first = lax.div(deal >> 2, jnp.int32(5))
        second = _poker.skipping((deal >> 2) - 5 * first, first)
        lower, higher = jnp.minimum(first, second), jnp.maximum(first, second)
        public = _poker.skipping(_poker.skipping(deal & 3, lower), higher)
        return LeducPokerState(first, second, public, jnp.uint32(0), jnp.int32(0), jnp.bool_(False))

    def validate_state(self, state: LeducPokerState) -> None:
        super().validate_state(state)
        require_within(state, card_0=(0, 5), card_1=(0, 5), public_card=(0, 5))
        require(len(set(map(int, state[:3]))) == 3, "the three cards must differ")
        second, first = (_COURSES.get(bits) for bits in divmod(int(state.moves), 256))
        if first is None or second is None or (second and first in _OPEN):
            raise ValueError("state.moves must be a record of legal moves")
        _positions.require_over_if(state, second in _CLOSED, "the betting has ended")
        so_far = len(first if first in _OPEN else second)
        require(state.over or state.player == so_far % 2, "state.player must agree with state.moves")

    def _allows(self, state: LeducPokerState, action: Array) -> Array:
        return _legal_actions(state) & _poker.bit(action) != 0

    def _play(self, key: Array, state: LeducPokerState, action: Array) -> tuple[LeducPokerState, Array]:
        in_round_2, so_far = _in_round_2(state), _count(_this_round(state))
        folds, closes = action == _FOLD, (action == _CALL) & (so_far > 0)
        entry = jnp.uint32(action) << jnp.uint32(8 * jnp.int32(in_round_2) + 2 * so_far)
        over = folds | closes & in_round_2
        gain = jnp.where(folds, -stake(state, state.player), _showdown(state) * _highest_stake(state))
        player = jnp.where(closes, 0, 1 - state.player)
        return state._replace(moves=state.moves | entry, player=player, over=over), gain * over

    def _view(self, state: LeducPokerState, player: Array) -> Array:
        card = jnp.where(player == 0, state.card_0, state.card_1)
        public = jnp.where(_in_round_2(state), _poker.bit(8 + state.public_card), 0)
        return _poker.bools(_poker.bit(player) | _poker.bit(2 + card) | public | state.moves << 14, 30)

    def _action_mask(self, state: LeducPokerState) -> Array:
        return _poker.bools(jnp.where(state.over, 0b111, _legal_actions(state)), 3)

    def render(self, state: LeducPokerState) -> Array:
        stakes = [stake(state, seat) for seat in range(2)]
        return _poker.table((state.card_0, state.card_1), stakes, state, card_on_show(state))


def card_on_show(state: LeducPokerState) -> Array:
    """The public card, or -1 while it is face down."""
    return jnp.where(_in_round_2(state), state.public_card, -1)


def _count(bits: Array) -> Array:
    return jnp.int32(lax.population_count(bits))


def _in_round_2(state: LeducPokerState) -> Array:
    return state.moves & _LATER_CALLS != 0


def _this_round(state: LeducPokerState) -> Array:
    return jnp.where(_in_round_2(state), state.moves >> 8, state.moves)


def _legal_actions(state: LeducPokerState) -> Array:
    """A bit for each action."""
    raises = _count(_this_round(state) & _RAISES)
    return jnp.uint32(raises > 0) << _FOLD | 1 << _CALL | jnp.uint32(raises < 2) << _RAISE


def _highest_stake(state: LeducPokerState) -> Array:
    return 1 + 2 * _count(state.moves & _RAISES) + 4 * _count(state.moves >> 8 & _RAISES)


def stake(state: LeducPokerState, seat: Array | int) -> Array:
    moves = _this_round(state)
    faces_raise = (moves & _RAISES != 0) & (moves & _LATER_CALLS == 0) & (_count(moves) & 1 == seat)
    return _highest_stake(state) - faces_raise * jnp.where(_in_round_2(state), 4, 2)


def _showdown(state: LeducPokerState) -> Array:
    """1 if the player to move has the better hand, -1 if the worse, and else 0."""

    def strength(card: Array) -> Array:
        return jnp.where(card >> 1 == state.public_card >> 1, 3, card >> 1)

    return jnp.sign(strength(state.card_0) - strength(state.card_1)) * (1 - 2 * state.player)
