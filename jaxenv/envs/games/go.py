"""Take turns to place a stone or pass, capture chains that have no liberty left, and hold more ground.

A game can start from [handicap stones, or from any board](../guide/self-play.md#positions).

Observation: Planes for the viewer's stones and the opponent's, one that is all true for player 1, who gets
    the komi, and one that is all true after a pass. The ko point shows in `action_mask`. With
    `view="history"`, [AlphaZero's 17 planes](../guide/self-play.md#history-planes).
Actions: The point `size * row + column`, or `size * size` to pass. Suicide is illegal, and so is taking back
    a ko at once.
Reward: 1 to the higher score and -1 to the lower, or 0 each for a draw. A score is a player's stones and the
    empty points that reach only those (Tromp and Taylor's area). Player 1 also gets `komi`, and a point for
    each stone of the `handicap`.
End: Two passes in a row, or `2 * size * size` moves, and then the board is scored. A stone that brings back
    an earlier position, whoever was to move in it, is legal, but ends the game as a draw.
Picture: Player 0 has the black stones.
Reference: OpenSpiel 2.0.2's `go`.
Differences: None in the rules. Like OpenSpiel, it knows a position again by a 64-bit hash. OpenSpiel has
    handicaps only on 19 by 19.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import param, spaces, static
from jaxenv.envs._game import sides
from jaxenv.envs.games import _chains, _drawing, _positions
from jaxenv.envs.games._positions import BoardGame
from jaxenv.ops import Bitboard, Grid, bools, compiled_apart, lanes_last, select
from jaxenv.validate import require, require_within

# Star points, as the low, middle or high line of a row and a column, in the order of handicap stones.
_STARS = ((0, 0), (2, 2), (2, 0), (0, 2), (1, 0), (1, 2), (0, 1), (2, 1))
_HANDICAPS = (0, *range(2, 10))
_PLANE = np.arange(17, dtype=np.uint32)


class GoState(NamedTuple):
    """The fields depend on each other, so set a position up with `from_board`."""

    mover: Bitboard  # a bitboard: the stones of the player to move
    waiter: Bitboard  # the other player's stones
    moves: Bitboard  # the points where the player to move may place a stone
    chains: Array  # uint32 (rows, words): each bit of the name of a stone's chain, then the stones in atari
    seen: Array  # uint32 (2, 2 * size * size): the hash after each move so far; last, a set-up board's
    move_count: Array  # int32 (): the moves so far, with passes
    passed: Array  # bool (): the last move was a pass
    player: Array  # int32 (): the seat to move
    over: Array  # bool (): the game has ended
    history: Array | None = None  # uint16 (32 * words,): bit 2 * n + seat for a stone n moves ago; or None


class Go(BoardGame):
    """Go with area scoring."""

    size: int = static(9, at_least=2, at_most=19)  # the points on a side of the board
    komi: float = param(7.5)  # the points added to the score of player 1
    handicap: int = static(0, choices=_HANDICAPS)  # black stones on the star points; White then begins
    view: str = static("board", choices=("board", "history"))  # the position now, or AlphaZero's planes

    render_fps = 8

    def __post_init__(self) -> None:
        if self.handicap and (self.size < 9 or self.size % 2 == 0):
            raise ValueError(f"a handicap needs an odd size of 9 or more, got {self.size}. Use from_board.")

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self._pass + 1)

    def initial(self, key: Array) -> GoState:
        edge, count = 3 if self.size >= 13 else 2, self.handicap
        lines, has_centre = (edge, self.size // 2, self.size - 1 - edge), count > 4 and count % 2
        stars = [*_STARS[: count - has_centre], *[(1, 1)] * has_centre]
        stones = {self.size * lines[row] + lines[column] for row, column in stars}
        return self._set_up(stones, set(), int(count > 0))

    def _set_up(self, black: set[int], white: set[int], player: int | None) -> GoState:
        grid, player = self._grid, player or 0
        chains = _chains.with_liberties(grid, black, white)
        for chain, liberties in chains:
            require(bool(liberties), f"the chain at {_positions.place_of(min(chain), grid)} has no liberty")
        boards = [_positions.bitboard_of(stones, grid) for stones in (black, white)]
        mover, waiter = boards[::-1] if player else boards
        moves = _positions.bitboard_of(self._playable(chains, white if player else black), grid)
        seen = jnp.zeros((2, self._move_cap), jnp.uint32)
        words = [np.array(board.words) for board in boards]
        seen = seen.at[:, -1:].set(_positions.hash_of(*words)) if black | white else seen
        history = _codes(*words) if self.view == "history" else None
        rows, no = _chains.named(grid, chains), jnp.bool_(False)
        state = GoState(mover, waiter, moves, rows, seen, jnp.int32(0), no, jnp.int32(player), no, history)
        return jax.tree.map(jnp.asarray, state)

    def _playable(self, chains: list[tuple[set[int], set[int]]], mover: set[int]) -> set[int]:
        """A stone needs a liberty of its own, or to join a chain that has another, or to capture."""
        empty = set(range(self._pass)).difference(*(chain for chain, _ in chains))
        safe = (liberties for chain, liberties in chains if (len(liberties) > 1) == (chain <= mover))
        return {point for point in empty if _chains.neighbours(self._grid)[point] & empty}.union(*safe)

    def validate_state(self, state: GoState) -> None:
        super().validate_state(state)
        require_within(state, move_count=(0, self._move_cap))
        _positions.require_over_if(state, state.move_count == self._move_cap, "no moves are left")
        mover, waiter = _positions.pieces_of(state, self._grid)
        chains = _chains.with_liberties(self._grid, mover, waiter)
        require(all(liberties for _, liberties in chains), "every chain must have a liberty")
        if state.over:  # what is left serves only further moves
            return
        *bits, in_atari = map(_positions.cells_of, state.chains)
        for chain, liberties in chains:
            codes = {
                (sum((at in row) << bit for bit, row in enumerate(bits)), at in in_atari) for at in chain
            }
            is_named = len(codes) == 1 and codes <= {(at, len(liberties) == 1) for at in chain}
            require(is_named, "state.chains must agree with the stones")
        require(in_atari.union(*bits) <= mover | waiter, "state.chains must be 0 on empty points")
        moves, playable = _positions.cells_of(state.moves.words), self._playable(chains, mover)
        require(
            moves <= playable and len(playable - moves) <= 1,
            "state.moves must be the legal points, less a ko",
        )

    def _allows(self, state: GoState, action: Array) -> Array:
        return (action == self._pass) | state.moves.has(action)

    def _play(self, key: Array, state: GoState, action: Array) -> tuple[GoState, Array]:
        passes, move_count = action == self._pass, state.move_count + 1
        ends = passes & state.passed | (move_count >= self._move_cap)
        mover, waiter = (jnp.stack(board.words) for board in (state.mover, state.waiter))
        *boards, chains, lead = self._move(state.chains, mover, waiter, action, ends)
        own, others, moves = (Bitboard(jnp.unstack(board)) for board in boards)

        black, white = select(state.player == 0, boards[:2], boards[1::-1])
        position = _positions.hash_of(black, white)
        repeats = ~passes & _positions.has_hash(state.seen, position)
        seen = jnp.where(np.arange(self._move_cap, dtype=np.int32) == state.move_count, position, state.seen)
        history = None if state.history is None else state.history << 2 | _codes(black, white)

        komi = self.komi + self.handicap
        result = jnp.int32(jnp.sign(jnp.float32(lead) + jnp.where(state.player == 0, -komi, komi)))
        player, over = 1 - state.player, ends | repeats
        after = GoState(others, own, moves, chains, seen, move_count, passes, player, over, history)
        return after, result * (ends & ~repeats)

    @lanes_last
    def _move(
        self, chains: Array, mover: Array, waiter: Array, point: Array, ends: Array
    ) -> tuple[Array, ...]:
        """Both sides' stones, the legal replies, the chains, and if the game `ends`, the mover's lead."""
        grid = self._grid
        own, others, names, in_atari, relieved, ko = _chains.placed(grid, chains, mover, waiter, point)
        # A GPU waits for each flood, so one finds the areas at the end, and else the chains out of atari.
        # A point that reaches both colours counts for both, which is as good as for neither.
        seeds = jnp.where(ends, jnp.stack([own, others]), relieved)
        within = jnp.where(ends, _chains.empty_points(grid, own | others), own & in_atari)
        floods = _chains.flooded(grid, seeds, within)
        in_atari &= ~floods[0]
        replies = _chains.playable(grid, others, own, in_atari) & ~ko
        return own, others, replies, jnp.concatenate([names, in_atari[None]]), _chains.lead(floods)

    @property
    def _view_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (*self._grid, 4 if self.view == "board" else len(_PLANE)), bool)

    def _view(self, state: GoState, player: Array) -> Array:
        seat = jnp.uint32(player)
        if self.view == "board":
            codes, planes = (
                jnp.uint32(_codes(*(jnp.stack(side.words) for side in sides(state, player))))
                | seat << 2
                | jnp.uint32(state.passed) << 3,
                4,
            )
        else:
            _positions.require_history(state)
            codes, planes = jnp.uint32(state.history), len(_PLANE)
            codes = jnp.where(seat == 1, codes >> 1 & 0x5555 | (codes & 0x5555) << 1 | 1 << 16, codes)
        codes = compiled_apart(lambda codes: codes[: self._pass])(codes)
        bits = 1 << _PLANE[:planes]
        return compiled_apart(lambda codes: codes[:, None] & bits != 0)(codes).reshape(*self._grid, planes)

    def _action_mask(self, state: GoState) -> Array:
        actions = np.arange(self._pass + 1)
        passing, everything = Bitboard.of(actions == self._pass), Bitboard.of(actions >= 0)
        points = Bitboard((*state.moves.words, np.uint32(0))[: len(passing.words)])
        return bools(points | passing | everything.when(state.over), len(actions))

    def render(self, state: GoState) -> Array:
        return _drawing.goban(self.observe_as(state, 0)[..., :2])

    @property
    def _grid(self) -> Grid:  # type: ignore[override]
        return Grid(self.size, self.size)

    @property
    def _pass(self) -> int:
        return self.size * self.size

    @property
    def _move_cap(self) -> int:
        return 2 * self.size * self.size


@compiled_apart
def _codes(first: Array, second: Array) -> Array:
    """For each point and any padding: 1 for a stone in the words `first`, and 2 for one in `second`."""
    places = np.arange(32, dtype=np.uint32)
    return jnp.uint16(first[:, None] >> places & 1 | (second[:, None] >> places & 1) << 1).ravel()
