"""Legal moves and what they do. Arrays end in an axis of lanes."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs._lanewise import below, bit, distinct, nth, places, take, total
from jaxenv.envs.hanabi._table import NONE, HanabiState, Move, Sizes, from_seat


def dealt(sizes: Sizes, words: Array) -> HanabiState:
    """A new game, from a random word for each card in a hand."""
    drawn = distinct(words, sizes.deck + len(words)).reshape(sizes.players, sizes.hand, -1)
    hands = total(drawn >= sizes.copies.cumsum(dtype=np.int32).reshape(-1, 1, 1, 1))

    def full(value: int, *shape: int) -> Array:
        return jnp.full((*shape, 1), value, jnp.int32)

    knowledge = jnp.full_like(hands, 2**sizes.cards - 1), jnp.zeros_like(hands)
    counts = map(full, (sizes.information_tokens, sizes.life_tokens, sizes.players, NONE, NONE, 0, 0))
    piles = full(0, sizes.colors), full(0, sizes.cards)
    return HanabiState(hands, *knowledge, *piles, *counts, full(0).astype(bool))  # type: ignore[call-arg]


def legal_moves(sizes: Sizes, state: HanabiState) -> Array:
    """A bool for each action. A mover's hand is always full, since a short one has had its last turn."""
    others = from_seat(state.hands, state.player)[1:].swapaxes(0, 1)[:, :, None]
    can_hint = (others != NONE) & (state.information_tokens > 0)
    colors = (can_hint & (others // sizes.ranks == places(sizes.colors))).any(0)
    ranks = (can_hint & (others % sizes.ranks == places(sizes.ranks))).any(0)
    from_hand = (places(2 * sizes.hand) >= sizes.hand) | (state.information_tokens < sizes.information_tokens)
    return jnp.concatenate([part.reshape(-1, len(state.player)) for part in (from_hand, colors, ranks)])


def played(sizes: Sizes, state: HanabiState, action: Array, word: Array) -> HanabiState:
    """The state after a legal move. `word` is a random uint32, for the card that is drawn."""
    move, undealt = sizes.move(action), sizes.undealt(state)
    in_deck = total(undealt)
    state = state._replace(last_move=action, turns_left=state.turns_left - (in_deck == 0))
    state = _hinted(sizes, _laid_down(sizes, state, move), move)
    over = (state.life_tokens == 0) | (total(state.fireworks) == sizes.cards) | (state.turns_left == 0)
    drawn = jnp.where((in_deck > 0) & ~over, nth(undealt, below(word, in_deck))[0], NONE)
    return _replaced(sizes, state, move, drawn)._replace(player=(state.player + 1) % sizes.players, over=over)


def score(state: HanabiState) -> Array:
    return jnp.where(state.life_tokens > 0, total(state.fireworks), 0)


def _laid_down(sizes: Sizes, state: HanabiState, move: Move) -> HanabiState:
    """A discarded or played card goes to its pile."""
    place = state.player * sizes.hand + jnp.maximum(move.slot, 0)
    card = jnp.where(move.slot >= 0, take(state.hands.reshape(-1, len(place)), place), NONE)
    grows = move.plays & (places(sizes.colors) * sizes.ranks + state.fireworks == card)
    grows &= state.fireworks < sizes.ranks
    scores = grows.any(0)
    completes = scores & (card % sizes.ranks == sizes.ranks - 1)
    earns = (completes | move.discards) & (state.information_tokens < sizes.information_tokens)
    return state._replace(
        fireworks=state.fireworks + grows,
        discards=state.discards + (~scores & (places(sizes.cards) == card)),
        information_tokens=state.information_tokens + earns,
        life_tokens=state.life_tokens - (move.plays & ~scores),
        last_card=card,
        last_effect=jnp.int32(scores) + 2 * jnp.int32(scores & earns),
    )


def _replaced(sizes: Sizes, state: HanabiState, move: Move, drawn: Array) -> HanabiState:
    """The mover's newer cards close the gap, and the drawn one comes last."""
    slot = places(sizes.hand)
    shifts = (places(sizes.players, 2) == state.player) & (move.slot >= 0) & (slot >= move.slot)

    def closed_up(cards: Array, new: Array | int) -> Array:
        return jnp.where(shifts, jnp.where(slot == sizes.hand - 1, new, jnp.roll(cards, -1, 1)), cards)

    return state._replace(
        hands=closed_up(state.hands, drawn),
        plausible=closed_up(state.plausible, jnp.where(drawn == NONE, 0, 2**sizes.cards - 1)),
        hinted=closed_up(state.hinted, 0),
    )


def _hinted(sizes: Sizes, state: HanabiState, move: Move) -> HanabiState:
    """A hint names all of a player's cards of one colour or rank, and so tells of the others too."""
    is_hint, lowest_ranks = move.offset > 0, sum(1 << color * sizes.ranks for color in range(sizes.colors))
    of_color = (2**sizes.ranks - 1) * bit(move.color * sizes.ranks)
    meant = jnp.int32(of_color | lowest_ranks * bit(move.rank))
    is_told = is_hint & (places(sizes.players, 2) == (state.player + move.offset) % sizes.players)
    is_named = is_told & (jnp.int32(bit(state.hands)) & meant != 0)
    fact = jnp.int32(bit(move.color) | bit(move.rank) << sizes.colors)
    named = total(jnp.where(is_named.any(0), 1 << places(sizes.hand), 0))
    return state._replace(
        plausible=jnp.where(is_told, state.plausible & jnp.where(is_named, meant, ~meant), state.plausible),
        hinted=jnp.where(is_named, state.hinted | fact, state.hinted),
        information_tokens=state.information_tokens - is_hint,
        last_effect=jnp.where(is_hint, named, state.last_effect),
    )
