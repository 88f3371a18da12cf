"""The cards, the moves, and what is on the table. Arrays end in an axis of lanes."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs._lanewise import places, total

NONE = -1


class HanabiState(NamedTuple):
    """A card is `color * ranks + rank`, both from 0. The deck is all the cards that are nowhere else."""

    hands: Array  # int32 (players, hand_size): oldest first, with -1 for a missing last card
    plausible: Array  # int32 (players, hand_size): a bit for each card that the hints allow it to be
    hinted: Array  # int32 (players, hand_size): a bit for a colour that it was told, then one for a rank
    fireworks: Array  # int32 (colors,): the cards played of each
    discards: Array  # int32 (colors * ranks,): how many of each card
    information_tokens: Array  # int32 (): hints that can be given
    life_tokens: Array  # int32 (): mistakes left; the last ends the game
    turns_left: Array  # int32 (): it counts down from `players` once the deck is empty
    last_move: Array  # int32 (): the previous player's action, or -1
    last_card: Array  # int32 (): the card that it played or discarded, or -1
    last_effect: Array  # int32 (): for a hint, a bit for each card it named; for a play, 1 scored + 2 a token
    player: Array  # int32 (): the seat to move
    over: Array  # bool (): the game has ended


class Move(NamedTuple):
    """An action, taken apart. What does not apply is -1."""

    discards: Array
    plays: Array
    slot: Array  # in the mover's hand
    offset: Array  # of the player who gets the hint: 1 for the next
    color: Array
    rank: Array


class Sizes(NamedTuple):
    players: int
    hand: int
    colors: int
    ranks: int
    information_tokens: int
    life_tokens: int

    @property
    def cards(self) -> int:
        return self.colors * self.ranks

    @property
    def copies(self) -> Any:
        """Of each card: three of the lowest rank, one of the highest, and two of the others."""
        rank = np.arange(self.cards) % self.ranks
        return np.where(rank == 0, 3, np.where(rank == self.ranks - 1, 1, 2)).astype(np.int32)

    @property
    def deck(self) -> int:
        """The cards left after the deal."""
        return int(self.copies.sum()) - self.players * self.hand

    @property
    def moves(self) -> int:
        return 2 * self.hand + (self.players - 1) * (self.colors + self.ranks)

    def move(self, action: Any) -> Move:
        of_color, of_rank = action - 2 * self.hand, action - 2 * self.hand - (self.players - 1) * self.colors
        by_color, by_rank = (of_color >= 0) & (of_rank < 0), of_rank >= 0
        from_hand = (action >= 0) & (of_color < 0)
        return Move(
            from_hand & (action < self.hand),
            from_hand & (action >= self.hand),
            jnp.where(from_hand, action % self.hand, NONE),
            jnp.where(
                by_color, 1 + of_color // self.colors, jnp.where(by_rank, 1 + of_rank // self.ranks, NONE)
            ),
            jnp.where(by_color, of_color % self.colors, NONE),
            jnp.where(by_rank, of_rank % self.ranks, NONE),
        )

    def undealt(self, state: HanabiState) -> Array:
        """How many of each card the deck has."""
        card = places(self.cards)
        held = total(state.hands.reshape(self.players * self.hand, 1, -1) == card)
        played = jnp.repeat(state.fireworks, self.ranks, 0) > card % self.ranks
        return self.copies[:, None] - held - played - state.discards


def from_seat(by_player: Array, seat: Array) -> Array:
    """The players' rows in the order of play, starting with that of `seat`."""
    turned = by_player
    for shift in range(1, len(by_player)):
        turned = jnp.where(seat == shift, jnp.roll(by_player, -shift, 0), turned)
    return turned
