"""The canonical observation, section by section. Arrays end in an axis of lanes."""

from collections.abc import Iterator

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs._lanewise import bit, places, total
from jaxenv.envs.hanabi._table import NONE, HanabiState, Sizes, from_seat
from jaxenv.ops import Packed

_Bits = Iterator[tuple[Array, int]]  # numbers, each with how many of its bits are observed


def size(sizes: Sizes) -> int:
    players, hand, cards, facts = sizes.players, sizes.hand, sizes.cards, sizes.colors + sizes.ranks
    hands = (players - 1) * hand * cards + players
    board = sizes.deck + cards + sizes.information_tokens + sizes.life_tokens
    last_move = 2 * players + 4 + facts + 2 * hand + cards + 2
    return hands + board + int(sizes.copies.sum()) + last_move + players * hand * (cards + facts)


def encoded(sizes: Sizes, state: HanabiState, seat: Array, sees_own_hand: bool = False) -> Packed:
    """What `seat` observes. Players are counted from it."""
    hands, plausible, hinted = (from_seat(x, seat) for x in (state.hands, state.plausible, state.hinted))
    knowledge = zip(_cards(plausible), _cards(hinted), strict=True)
    return Packed.of(
        [
            *((card, sizes.cards) for card in _cards(bit(hands[0 if sees_own_hand else 1 :]))),
            (total(jnp.where(hands[:, -1] == NONE, 1 << places(sizes.players), 0)), sizes.players),
            *_board(sizes, state),
            *_discards(sizes, state),
            *_last_move(sizes, state, seat),
            *(
                pair
                for card in knowledge
                for pair in zip(card, (sizes.cards, sizes.colors + sizes.ranks), strict=True)
            ),
        ]
    )


def _cards(by_player: Array) -> tuple[Array, ...]:
    return jnp.unstack(by_player.reshape(-1, by_player.shape[-1]))


def _thermometer(level: Array, length: int) -> _Bits:
    for start in range(0, length, 32):
        yield bit(jnp.maximum(level - start, 0)) - 1, min(length - start, 32)


def _board(sizes: Sizes, state: HanabiState) -> _Bits:
    drawn = total(state.fireworks) + total(state.discards) - total(state.hands[:, -1] == NONE)
    yield from _thermometer(sizes.deck - drawn, sizes.deck)
    yield (
        total(bit(state.fireworks - 1) << (sizes.ranks * places(sizes.colors)).astype(np.uint32)),
        sizes.cards,
    )
    yield from _thermometer(state.information_tokens, sizes.information_tokens)
    yield from _thermometer(state.life_tokens, sizes.life_tokens)


def _discards(sizes: Sizes, state: HanabiState) -> _Bits:
    copies = sizes.copies[: sizes.ranks, None]
    for counts in jnp.split(state.discards, sizes.colors):
        yield total(bit(counts) - 1 << (copies.cumsum(0) - copies).astype(np.uint32)), int(copies.sum())


def _last_move(sizes: Sizes, state: HanabiState, seat: Array) -> _Bits:
    move, mover = sizes.move(state.last_move), state.player - 1 - seat
    is_hint = move.offset > 0
    yield jnp.where(state.last_move == NONE, 0, bit(mover % sizes.players)), sizes.players
    yield from ((kind, 1) for kind in (move.plays, move.discards, move.color >= 0, move.rank >= 0))
    yield jnp.where(is_hint, bit((mover + move.offset) % sizes.players), 0), sizes.players
    yield bit(move.color), sizes.colors
    yield bit(move.rank), sizes.ranks
    yield jnp.where(is_hint, state.last_effect, 0), sizes.hand
    yield bit(move.slot), sizes.hand
    yield bit(state.last_card), sizes.cards
    yield jnp.where(move.plays, state.last_effect, 0), 2
