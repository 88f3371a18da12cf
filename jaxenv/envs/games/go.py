"""Take turns to place a stone or pass, capture chains that have no liberty left, and hold more ground.

Observation: Planes for the viewer's stones and the opponent's, one that is all true for player 1, who gets
    the komi, and one that is all true after a pass. The ko point shows in `action_mask`. Earlier positions
    and the number of moves are left out: only the repetition rule and the move cap depend on them.
Actions: The point `size * row + column`, or `size * size` to pass. Suicide is illegal, and so is taking back
    a ko at once.
Reward: 1 to the higher score and -1 to the lower, or 0 each for a draw. A score is a player's stones and the
    empty points that reach only those (Tromp and Taylor's area), with `komi` for player 1.
End: Two passes in a row, or `2 * size * size` moves, and then the board is scored. A stone that brings back
    an earlier position, whoever was to move in it, is legal, but ends the game as a draw.
Picture: Player 0 has the black stones.
Reference: OpenSpiel 2.0.2's `go`, with `board_size=9`.
Differences: None in the rules. There are no handicap stones. Like OpenSpiel, it knows a position again by a
    64-bit hash.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import param, random, spaces, static
from jaxenv.envs._game import TwoPlayerGame, sides
from jaxenv.envs.games import _chains, _drawing, _positions
from jaxenv.ops import Bitboard, Grid, bools, planes, select, union
from jaxenv.validate import require, require_within


class GoState(NamedTuple):
    """The fields depend on each other, so reach a position by playing its moves."""

    mover: Bitboard  # a bitboard: the stones of the player to move
    waiter: Bitboard  # the other player's stones
    moves: Bitboard  # the points where the player to move may place a stone
    borders: Array  # uint32 (words, 32 * words): for each stone, the points beside its chain
    seen: Array  # uint32 (2, 2 * size * size): the hash of the position after each move so far, then zeros
    move_count: Array  # int32 (): the moves so far, with passes
    passed: Array  # bool (): the last move was a pass
    player: Array  # int32 (): the seat to move
    over: Array  # bool (): the game has ended


class Go(TwoPlayerGame):
    """Go with area scoring."""

    size: int = static(9, at_least=2, at_most=19)  # the points on a side of the board
    komi: float = param(7.5)  # the points added to the score of player 1

    render_fps = 8

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self._pass + 1)

    def initial(self, key: Array) -> GoState:
        nothing, no = self._grid.nothing, jnp.bool_(False)
        borders, seen = _chains.no_borders(len(nothing.words)), jnp.zeros((2, self._move_cap), jnp.uint32)
        return GoState(
            nothing, nothing, self._grid.everything, borders, seen, jnp.int32(0), no, jnp.int32(0), no
        )

    def validate_state(self, state: GoState) -> None:
        super().validate_state(state)
        require_within(state, move_count=(0, self._move_cap))
        _positions.require_over_if(state, state.move_count == self._move_cap, "no moves are left")
        mover, waiter = _positions.pieces_of(state, self._grid)
        empty, beside = set(range(self._pass)) - mover - waiter, _neighbours(self._grid).__getitem__
        playable = {point for point in empty if beside(point) & empty}
        for chain in (*_positions.chains_of(mover, beside), *_positions.chains_of(waiter, beside)):
            border = set().union(*map(beside, chain))
            require(bool(liberties := border & empty), "every chain must have a liberty")
            stored = {tuple(words) for words in np.asarray(state.borders)[:, list(chain)].T.tolist()}
            require(
                list(map(_positions.cells_of, stored)) == [border], "state.borders must agree with the stones"
            )
            if (len(liberties) > 1) == (
                chain <= mover
            ):  # a stone there joins a chain that lives, or captures
                playable |= liberties
        moves = _positions.cells_of(state.moves.words)
        require(
            moves <= playable and len(playable - moves) <= 1,
            "state.moves must be the legal points, less a ko",
        )

    def _allows(self, state: GoState, action: Array) -> Array:
        return (action == self._pass) | state.moves.has(action)

    def _play(self, key: Array, state: GoState, action: Array) -> tuple[GoState, Array]:
        grid, passes = self._grid, action == self._pass
        stone = grid.everything.only(action)
        own, around = state.mover | stone, grid.beside(stone)
        borders = _chains.joined(state.borders, state.mover, stone, around)
        others = _chains.with_liberty(borders, state.waiter, grid.everything - own - state.waiter)
        captured, empty = state.waiter - others, grid.everything - own - others

        ko = captured.when((captured.size() == 1) & ~(around - state.waiter).any())
        moves = (empty & grid.beside(empty) | _chains.safe_liberties(borders, others, own, empty)) - ko

        position = _hash(own, others, state.player)
        repeats = ~passes & (union(state.seen ^ position) == 0).any()
        seen = jnp.where(np.arange(self._move_cap, dtype=np.int32) == state.move_count, position, state.seen)
        move_count = state.move_count + 1
        is_scored = ~repeats & (passes & state.passed | (move_count >= self._move_cap))
        gain = self._result(own.when(is_scored), others.when(is_scored), state.player) * is_scored
        over = is_scored | repeats
        return GoState(others, own, moves, borders, seen, move_count, passes, 1 - state.player, over), gain

    def _result(self, own: Bitboard, others: Bitboard, player: Array) -> Array:
        """1 if `player`, who has the stones `own`, has the higher score, -1 if the lower, and else 0."""
        empty = self._grid.everything - own - others
        # A point that reaches both colours counts for both, which is as good as for neither.
        ours, theirs = self._grid.flooded_each((own, others), empty)
        lead = ours.size() - theirs.size()
        return jnp.int32(jnp.sign(jnp.float32(lead) + jnp.where(player == 0, -self.komi, self.komi)))

    def _view(self, state: GoState, player: Array) -> Array:
        return planes(sides(state, player), self._grid, flags=(player == 1, state.passed))

    def _action_mask(self, state: GoState) -> Array:
        actions = np.arange(self._pass + 1)
        passing, everything = Bitboard.of(actions == self._pass), Bitboard.of(actions >= 0)
        points = Bitboard((*state.moves.words, np.uint32(0))[: len(passing.words)])
        return bools(points | passing | everything.when(state.over), len(actions))

    def render(self, state: GoState) -> Array:
        return _drawing.goban(self.observe_as(state, 0)[..., :2])

    @property
    def _grid(self) -> Grid:
        return Grid(self.size, self.size)

    @property
    def _view_shape(self) -> tuple[int, ...]:
        return self.size, self.size, 4

    @property
    def _pass(self) -> int:
        return self.size * self.size

    @property
    def _move_cap(self) -> int:
        return 2 * self.size * self.size


@functools.cache
def _neighbours(grid: Grid) -> list[set[int]]:
    places = np.indices(grid).reshape(2, -1).T
    return [set(np.flatnonzero(np.abs(places - place).sum(1) == 1).tolist()) for place in places]


def _hash(own: Bitboard, others: Bitboard, player: Array) -> Array:
    """Two words, of shape (2, 1), for the position in which `player` has the stones `own`."""
    black, white = select(player == 0, (own, others), (others, own))
    words = jnp.stack([jnp.stack(black.words), jnp.stack(white.words)], axis=1)
    keys = jax.random.wrap_key_data(words, impl="threefry2x32")
    hashes = jax.random.key_data(jax.vmap(random.fold_in)(keys, np.arange(len(keys), dtype=np.uint32)))
    return jnp.stack([hashes[:, 0], hashes[:, 1]]).sum(axis=1, keepdims=True, dtype=jnp.uint32)
