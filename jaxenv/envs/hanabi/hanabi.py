"""Play each colour's cards in order, while seeing every hand but your own.

Observation: `observation` is the engine's canonical one for the player to move, as 658 bools for two players:
    the others' hands, the board, the discards, the last move, and what the hints say of each card.
    `action_mask` and `current_player` are as in the other games, and so is `observe_as(state, seat)`.
Actions: Discard each card, play each card, then hint each colour to each later player, and then each rank.
Reward: 1 to every player for a card that is played in order. Losing the last life takes all of it back, and
    so does an illegal move.
End: The fireworks are complete, the lives are lost, or everyone has had a turn after the last card was drawn.
Picture: The information tokens; the fireworks and lives; and each hand. A dot marks a card whose colour was
    hinted, and a bar one whose rank was.
Reference: OpenSpiel 2.0.2's `hanabi`, which is DeepMind's engine.
Differences: None in the rules. Dealing is part of the reset and of each step. Player 0 starts, and there is
    only the observation with card knowledge.
"""

from dataclasses import KW_ONLY
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import random, spaces, static
from jaxenv.envs._game import TurnBasedGame
from jaxenv.envs.hanabi import _drawing, _encoding, _rules
from jaxenv.envs.hanabi._table import NONE, HanabiState, Sizes
from jaxenv.ops import Packed, jit_method, lanes_last, lookup
from jaxenv.validate import require, require_within


class Hanabi(TurnBasedGame):
    """Hanabi for 2 to 5 players."""

    _: KW_ONLY
    players: int = static(2, at_least=2, at_most=5)  # how many play
    colors: int = static(5, at_least=1, at_most=5)  # of red, yellow, green, white and blue
    ranks: int = static(5, at_least=2, at_most=5)  # the length of a firework
    hand_size: int | None = static(None, at_least=1, at_most=5)  # None for 5, or with four players or more 4
    max_information_tokens: int = static(8, at_least=1, at_most=32)  # hints in store at first, and at most
    max_life_tokens: int = static(3, at_least=1, at_most=32)  # the mistakes that lose the game

    shares_reward = True

    def __post_init__(self) -> None:
        if (sizes := self._sizes).deck < 0:
            raise ValueError(
                f"Hanabi.players is {self.players}, but {sizes.copies.sum()} cards are too few to deal each "
                f"a hand_size of {sizes.hand}"
            )

    @property
    def _sizes(self) -> Sizes:
        hand, tokens = self.hand_size or (5 if self.players < 4 else 4), self.max_information_tokens
        return Sizes(self.players, hand, self.colors, self.ranks, tokens, self.max_life_tokens)

    @property
    def _seats(self) -> int:
        return self.players

    @property
    def _view_shape(self) -> tuple[int]:
        return (_encoding.size(self._sizes),)

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self._sizes.moves)

    @property
    def action_names(self) -> tuple[str, ...]:
        facts = ("red", "yellow", "green", "white", "blue")[: self.colors], "12345"[: self.ranks]
        own = [f"{verb} {slot}" for verb in ("discard", "play") for slot in range(self._sizes.hand)]
        return *own, *(
            f"hint +{to} {fact}" for kind in facts for to in range(1, self.players) for fact in kind
        )

    @property
    def reward_space(self) -> spaces.Box:
        return spaces.Box(-self._sizes.cards, 1, (self.players,))

    @property
    def max_episode_steps(self) -> int:
        """No game is this long. Each card drawn or firework completed gives at most one hint."""
        sizes = self._sizes
        return 2 * sizes.deck + sizes.information_tokens + sizes.players + 1

    @property
    def global_state_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (self._sizes.hand * self._sizes.cards + self._view_shape[0],), bool)

    @jit_method
    def initial(self, key: Array) -> HanabiState:
        return self._dealt(random.bits(key, (self.players * self._sizes.hand,)))

    def _allows(self, state: HanabiState, action: Array) -> Array:
        return lookup(self._legal_moves(state), action)

    def _play(self, key: Array, state: HanabiState, action: Array) -> tuple[HanabiState, Array]:
        return self._played(state, action, random.bits(key))

    def _reward(self, state: HanabiState, gain: Array, is_illegal: Array) -> Array:
        return jnp.full(self.players, jnp.where(is_illegal, -_rules.score(state), gain))

    def _view(self, state: HanabiState, player: Array) -> Array:
        return self._encoded(state, player).unpacked(bool)

    def _action_mask(self, state: HanabiState) -> Array:
        return self._legal_moves(state) | state.over

    @jit_method
    def observe_globally(self, state: HanabiState) -> Array:
        """The mover's own cards, and then its observation."""
        return self._encoded_openly(state).unpacked(bool)

    def validate_state(self, state: HanabiState) -> None:
        sizes, hands = self._sizes, state.hands
        require_within(state, player=(0, self.players - 1), hands=(NONE, sizes.cards - 1))
        require_within(state, fireworks=(0, self.ranks), discards=(0, sizes.copies), last_effect=(0, 31))
        require_within(state, information_tokens=(0, sizes.information_tokens))
        require_within(state, life_tokens=(0, sizes.life_tokens), turns_left=(0, self.players))
        require_within(state, last_move=(NONE, sizes.moves - 1), last_card=(NONE, sizes.cards - 1))
        undealt = np.asarray(sizes.undealt(jax.tree.map(lambda x: x[..., None], state)))
        require(undealt >= 0, "the hands, fireworks and discards hold more copies of a card than there are")
        is_short = (hands == NONE).any(1)
        require(hands[:, :-1] != NONE, "only the last card of a hand can be missing")
        require(
            state.over or not (is_short.any() and undealt.any()),
            "a hand can be short only once the deck is empty",
        )
        require(state.over or not is_short[state.player], "the mover's hand must be full")
        fits = state.plausible >> np.maximum(hands, 0) & 1 == 1
        require(fits | (hands == NONE), "state.plausible must allow each card to be what it is")
        has_ended = 0 in (state.life_tokens, state.turns_left) or state.fireworks.sum() == sizes.cards
        require(state.over or not has_ended, "state.over must be true, since the game has ended")

    def render(self, state: HanabiState) -> Array:
        return _drawing.picture(self._sizes, state)

    @lanes_last
    def _dealt(self, words: Array) -> HanabiState:
        return _rules.dealt(self._sizes, words)

    @lanes_last
    def _legal_moves(self, state: HanabiState) -> Array:
        return _rules.legal_moves(self._sizes, state)

    @lanes_last
    def _played(self, state: HanabiState, action: Array, word: Array) -> tuple[HanabiState, Any]:
        after = _rules.played(self._sizes, state, action, word)
        return after, _rules.score(after) - _rules.score(state)

    @lanes_last
    def _encoded(self, state: HanabiState, seat: Array) -> Packed:
        return _encoding.encoded(self._sizes, state, seat)

    @lanes_last
    def _encoded_openly(self, state: HanabiState) -> Packed:
        return _encoding.encoded(self._sizes, state, state.player, sees_own_hand=True)
